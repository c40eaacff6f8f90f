#include "inference/quantity.hpp"

#include <cmath>

#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {

void Quantity::add_remainder(Random& random, double factor, std::span<double> values) const {
  if (!remainder) return;
  const Matrix& features = remainder->features;
  Vector noise(features.cols() > 0 ? features.cols() : entries.total);
  random.fill_normal(noise);
  if (features.cols() > 0) return multiply(features, Op::plain, noise, values, factor, 1);
  for (int k = 0; k < entries.size(); ++k)
    values[k] += factor * std::sqrt(remainder->variances[k]) * noise[entries.positions[k]];
}

Matrix Quantity::at(ConstView z, const RemainderDraws& draws) const {
  Matrix values(z.rows, entries.size());
  if (z.rows == 0) return values;
  if (affine) {
    Matrix block(z.cols, block_width(z.rows));
    Matrix results(entries.size(), block.cols());
    transpose(z, block);
    affine->evaluate(block, results);
    transpose(results.view().col_range(0, z.rows), values);
  } else {
    for (int k = 0; k < z.rows; ++k) function(z.row(k), values.row(k));
  }
  Vector factors = draws.factors;
  for (int k = 0; k < z.rows; ++k) factors[k] *= remainder_factor(z.row(k));
  if (remainder && remainder->joint_draws) {
    Matrix joint = remainder->joint_draws(draws.seed, draws.purpose, draws.first, z.rows);
    scale_rows(joint, factors);
    add_scaled(1, joint.values(), values.values());
  } else {
    for (int k = 0; k < z.rows; ++k) {
      Random random(draws.seed, draws.purpose, draws.first + k, remainder_draw);
      add_remainder(random, factors[k], values.row(k));
    }
  }
  apply_link(values.values());
  return values;
}

}  // namespace eigenbayes::detail
