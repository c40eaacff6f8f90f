#pragma once

#include <array>

#include "linalg/solver.hpp"
#include "physics/conductivity_matrix.hpp"

namespace eigenbayes::detail {

/// Solves with K(a) for `batch_width` conductivities at once, by conjugate gradients, so that none
/// is assembled or factorised. It is for a mesh that one rank holds.
///
/// The preconditioner is K(c)^-1 K(c^2 / a) K(c)^-1, so one solver, for a central conductivity c,
/// serves them all. It is the inverse of K(a) if the flux keeps its path when c becomes a. A
/// column's arithmetic does not depend on its place or on the others.
class BatchIteration {
 public:
  /// The solver for K(c).
  struct Central {
    std::function<void(ConstView loads, View solutions)> solve;
    int most_iterations;
  };

  /// `transfer` has the entries of the Robin terms, if there are any, and `centre` is c. The
  /// matrix must outlive it.
  BatchIteration(const Space& space, const SystemFamily& family, ConductivityMatrix& matrix,
                 std::span<const double> transfer, Vector centre);

  void set(ConstView a);
  ConstView conductivities() const { return a_; }
  /// result = K(a) u, with the Robin terms.
  void apply(ConstView u, View result) { apply(a_, u, result); }
  /// Solves in place, to this relative error in the energy norm. A column that would take longer
  /// than a factorisation keeps its load, and is false.
  std::array<bool, batch_width> solve(View loads, double tolerance);

 private:
  using Numbers = std::array<double, batch_width>;
  void apply(ConstView a, ConstView u, View result);
  /// Sets `image_` to the preconditioned residual, and returns its products with the residual.
  Numbers precondition();

  ConductivityMatrix& matrix_;
  SparseRows transfer_;
  Vector centre_;
  Central central_;
  Matrix a_;
  Matrix inverted_;  ///< c^2 / a
  Matrix solution_;
  Matrix residual_;
  Matrix direction_;
  Matrix image_;
  Matrix middle_;  ///< of the preconditioner
};

}  // namespace eigenbayes::detail
