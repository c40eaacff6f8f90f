#pragma once

#include "linalg/krylov_basis.hpp"
#include "spectral/eigenproblem.hpp"

namespace eigenbayes::detail {

/// The `count` lowest eigenvalues from `lower` on, all of which are known to lie below `upper`.
struct Slice {
  double lower;
  double upper;
  int first;  ///< the number of eigenvalues below `lower`
  int count;

  /// Without an upper end. K - lower M is then positive definite.
  static Slice lowest(const Eigenproblem& problem, int count) {
    return {-problem.unit, infinity, 0, count};
  }
};

/// Block Lanczos on (K - shift M)^-1 M with full reorthogonalisation and thick restarts. It goes
/// on until it has as many converged pairs as the slice is known to hold, so it loses no copy of
/// a repeated eigenvalue.
class BlockLanczos {
 public:
  /// How many vectors it keeps for slices of this many eigenvalues.
  static int capacity_for(int count);

  BlockLanczos(const Eigenproblem& problem, Solver& solver, int largest_count);

  /// Relative to the Ritz value. The eigenvalue's own error is about its square.
  static constexpr double usual_residual = 1e-8;
  /// Collective over the space group, as is the next.
  Eigenpairs solve(const Slice& slice, double residual = usual_residual);
  /// From now on it works in the orthogonal complement of these orthonormal vectors, from another
  /// start.
  void deflate(const Matrix& vectors);
  /// `listener` is called after each block of solves, on all the ranks of the group.
  void on_progress(std::function<void()> listener) { listener_ = std::move(listener); }

 private:
  double factorise_near(const Slice& slice);
  double backward_error(std::span<const double> entries);
  void randomise(Matrix& block) const;
  Matrix orthonormalise(Matrix& along_basis);
  Matrix extend(const Matrix& coupling);
  void restart(const SymmetricEigen& ritz, int keep);

  const Eigenproblem& problem_;
  Solver& solver_;
  std::function<void()> listener_ = [] {};
  int capacity_;
  KrylovBasis basis_;
  std::optional<KrylovBasis> deflated_;
  int starts_ = 0;
  std::optional<double> definite_shift_;  ///< at which the solver stands
  Matrix projected_;
  Matrix previous_;  ///< the block before the newest
  Matrix newest_;    ///< orthonormal, but not yet in the basis
  Matrix weighted_;  ///< M times the newest
  Matrix work_;
};

}  // namespace eigenbayes::detail
