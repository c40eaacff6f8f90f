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

void Diagonaliser::adopt(SymmetricEigen eigen, double rounding) {
  eigen_ = std::move(eigen);
  // Ranks on different processors could pick different eigenvectors.
  problem_.comm.broadcast(eigen_.values);
  problem_.comm.broadcast_in_place(eigen_.vectors.values());
  floor_ = rounding * eigen_.values.back();
  for (double& value : eigen_.values) value = std::max(value, 0.0) + floor_;
}

DiagonalProblem Diagonaliser::about_a_fit(std::span<const double> data) const {
  DiagonalProblem diagonal{eigen_.values, product(rotation(), problem_.project(data))};
  for (std::size_t k = 0; k < eigen_.values.size(); ++k) {
    const double damped = eigen_.values[k] + rounding_share * eigen_.values.back();
    diagonal.centre[k] = damped > 0 ? diagonal.centre[k] / damped : 0;
  }
  Vector residual =
      combine(problem_.predict(product(rotation(), diagonal.centre, Op::transposed)), -1, data);
  diagonal.gradient = product(rotation(), problem_.project(residual));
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
  Matrix lower = problem_.information();
  for (int j = 0; j < size; ++j) lower(j, j) += size * floor_;
  is_sharpened_ = true;
  if (problem_.comm.any(!cholesky(lower))) return;
  problem_.comm.broadcast_in_place(lower.values());
  Matrix transform = lower;
  invert_lower(transform);
  SymmetricEigen inner = symmetric_eigen(problem_.information(&transform));
  for (double& value : inner.values) value = std::sqrt(std::max(value, 0.0));
  scale_rows(inner.vectors, inner.values);
  adopt(eigen_of_gram(product(inner.vectors, lower, Op::plain, Op::transposed)),
        size * rounding_share * rounding_share);
}

}  // namespace eigenbayes::detail
