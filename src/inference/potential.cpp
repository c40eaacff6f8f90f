#include "inference/potential.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

void Potential::evaluate_batch(ConstView z, std::span<double> values, View gradients) {
  for (int k = 0; k < z.rows; ++k) values[k] = evaluate(z.row(k), gradients.row(k));
}

void Potential::apply_hessian(std::span<const double> z, std::span<const double> direction,
                              std::span<double> result) {
  const double step = 1e-5 / std::sqrt(dot(direction, direction));
  Vector shifted(z.size());
  Vector gradient(z.size());
  std::fill(result.begin(), result.end(), 0.0);
  for (const double side : {step, -step}) {
    for (std::size_t i = 0; i < z.size(); ++i) shifted[i] = z[i] + side * direction[i];
    if (!std::isfinite(evaluate(shifted, gradient))) {
      std::fill(result.begin(), result.end(), 0.0);  // At the edge of the model's range.
      return;
    }
    add_scaled(0.5 / side, gradient, result);
  }
}

void Potential::apply_hessians(std::span<const double> z, ConstView directions, View results) {
  for (int k = 0; k < directions.rows; ++k) apply_hessian(z, directions.row(k), results.row(k));
}

}  // namespace eigenbayes::detail
