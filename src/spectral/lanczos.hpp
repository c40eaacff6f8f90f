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
};

/// Block Lanczos on (K - shift M)^-1 M with full reorthogonalisation and thick restarts. It goes
/// on until it has as many converged pairs as the slice is known to hold, so it loses no copy of
/// a repeated eigenvalue.
class BlockLanczos {
 public:
  /// How many vectors it keeps for slices of this many eigenvalues.
  static int capacity_for(int count);

  BlockLanczos(const Eigenproblem& problem, Solver& solver, int largest_count);

  /// Collective over the space group.
  Eigenpairs solve(const Slice& slice);

 private:
  double factorise_near(const Slice& slice);
  double backward_error(std::span<const double> entries);
  void randomise(Matrix& block) const;
  Matrix orthonormalise(Matrix& along_basis);
  Matrix extend(const Matrix& coupling);
  void restart(const SymmetricEigen& ritz, int keep);

  const Eigenproblem& problem_;
  Solver& solver_;
  int capacity_;
  KrylovBasis basis_;
  Matrix projected_;
  Matrix previous_;  ///< the block before the newest
  Matrix newest_;    ///< orthonormal, but not yet in the basis
  Matrix weighted_;  ///< M times the newest
  Matrix work_;
};

}  // namespace eigenbayes::detail
