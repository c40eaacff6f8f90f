#include "inference/diagonaliser.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// This share of the largest eigenvalue outweighs the rounding of a product A'A.
constexpr double rounding_share = 1e-14;
/// The floor may add this share to the prior's precision.
constexpr double harmless_floor = 1e-3;

}  // namespace

Diagonaliser::Diagonaliser(const LinearProblem& problem) : problem_(problem) {
  adopt(symmetric_eigen(problem.information()), rounding_share);
}

void Diagonaliser::adopt(CyclicEigen eigen, double rounding) {
  // Ranks on different processors could pick different eigenvectors.
  problem_.comm.broadcast(eigen.values);
  if (!eigen.vectors.is_spread()) problem_.comm.broadcast_in_place(eigen.vectors.local().values());
  values_ = std::move(eigen.values);
  rotation_ = std::make_shared<const CyclicMatrix>(std::move(eigen.vectors));
  floor_ = rounding * std::ranges::max(values_);
  for (double& value : values_) value = std::max(value, 0.0) + floor_;
}

DiagonalProblem Diagonaliser::about_a_fit(std::span<const double> data) const {
  DiagonalProblem diagonal{values_, rotation_->times(problem_.project(data))};
  const double damping = rounding_share * std::ranges::max(values_);
  for (std::size_t k = 0; k < values_.size(); ++k) {
    const double damped = values_[k] + damping;
    diagonal.centre[k] = damped > 0 ? diagonal.centre[k] / damped : 0;
  }
  Vector residual =
      combine(problem_.predict(rotation_->times(diagonal.centre, Op::transposed)), -1, data);
  diagonal.gradient = rotation_->times(problem_.project(residual));
  for (std::size_t i = 0; i < residual.size(); ++i) residual[i] /= problem_.sigma[i];
  diagonal.misfit = problem_.comm.sum(dot(residual, residual));
  // The floor is a penalty about zero, like the prior, and not about the centre.
  diagonal.misfit += floor_ * dot(diagonal.centre, diagonal.centre);
  add_scaled(floor_, diagonal.centre, diagonal.gradient);
  return diagonal;
}

bool Diagonaliser::suffices_for(const ScaleQuadrature& quadrature) const {
  double share = 0;
  for (const auto [noise, prior, weight] : quadrature.nodes())
    share += weight * std::min(floor_ * std::pow(prior / noise, 2), 1.0);
  return is_sharpened_ || !problem_.comm.any(share > harmless_floor);
}

// As in shifted CholeskyQR2: with L L' = A'A + shift, the product L^-1 A'A L^-T is formed from A
// again. Its root times L' is a root of A'A that is good to the precision of A itself.
void Diagonaliser::sharpen() {
  const int size = problem_.dimension();
  CyclicMatrix lower = problem_.information();
  lower.add_to_diagonal(Vector(size, size * floor_));
  is_sharpened_ = true;
  if (problem_.comm.any(!cholesky(lower))) return;
  if (!lower.is_spread()) problem_.comm.broadcast_in_place(lower.local().values());
  CyclicMatrix transform = lower;
  invert_lower(transform);
  CyclicEigen inner = symmetric_eigen(problem_.information(&transform));
  for (double& value : inner.values) value = std::sqrt(std::max(value, 0.0));
  inner.vectors.scale_rows(inner.values);
  adopt(eigen_of_gram(product(inner.vectors, lower, Op::plain, Op::transposed)),
        size * rounding_share * rounding_share);
}

}  // namespace eigenbayes::detail
