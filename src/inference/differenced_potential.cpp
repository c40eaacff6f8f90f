#include "inference/differenced_potential.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// In prior standard deviations. They resolve a posterior a thousand times narrower, and leave the
/// Hessian a rounding error of a millionth of Phi.
constexpr double gradient_step = 1e-6;
constexpr double hessian_step = 1e-4;

}  // namespace

double DifferencedPotential::differentiate(Vector z, std::span<double> gradient) {
  const double value = plain_.evaluate(z, {});
  for (std::size_t i = 0; i < z.size() && std::isfinite(value); ++i) {
    const double original = std::exchange(z[i], z[i] + gradient_step);
    const double slope = (plain_.evaluate(z, {}) - value) / gradient_step;
    gradient[i] = std::isfinite(slope) ? slope : 0;  // at the edge of the model's range
    z[i] = original;
  }
  return value;
}

double DifferencedPotential::evaluate(std::span<const double> z, std::span<double> gradient) {
  if (gradient.empty()) return plain_.evaluate(z, {});
  const double value = differentiate({z.begin(), z.end()}, gradient);
  gradient_.assign(gradient.begin(), gradient.end());
  return value;
}

void DifferencedPotential::apply_hessian(std::span<const double> z,
                                         std::span<const double> direction,
                                         std::span<double> result) {
  const double step = hessian_step / std::sqrt(dot(direction, direction));
  const bool works = std::isfinite(differentiate(combine(z, step, direction), result));
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = works ? (result[i] - gradient_[i]) / step : 0;
}

}  // namespace eigenbayes::detail
