#pragma once

#include "inference/conjugate.hpp"
#include "inference/scale_quadrature.hpp"
#include "linalg/scalapack.hpp"

namespace eigenbayes::detail {

/// A linear problem in the eigenvectors of A'A, where it is diagonal for every value of the factors
/// on the noise and the prior. All calls are collective.
class Diagonaliser {
 public:
  /// `problem` must outlive it.
  explicit Diagonaliser(const LinearProblem& problem);

  const std::shared_ptr<const CyclicMatrix>& rotation() const { return rotation_; }
  /// For this rank's rows of y.
  DiagonalProblem about_a_fit(std::span<const double> data) const;

  /// False if the data prove so sharp that the rounding of A'A would show, and sharpen() can help.
  bool suffices_for(const ScaleQuadrature& quadrature) const;
  /// Doubles the digits of the small eigenvalues.
  void sharpen();

 private:
  void adopt(CyclicEigen eigen, double rounding);

  const LinearProblem& problem_;
  Vector values_;
  std::shared_ptr<const CyclicMatrix> rotation_;
  /// Added to each eigenvalue, which is then not below the true one. Otherwise a direction could
  /// seem to explain more than all the data, and sigma would fall to zero.
  double floor_ = 0;
  bool is_sharpened_ = false;
};

}  // namespace eigenbayes::detail
