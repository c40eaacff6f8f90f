#include "inference/quantity.hpp"

#include <array>
#include <cmath>

#include "linalg/dense.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {
namespace {

// The rows come from different parts of the pool, so they are independent.
void add_from_pool(const Matrix& pool, Random& random, double factor, std::span<double> values) {
  constexpr int mixed = 4;
  std::array<double, mixed> weights{};
  random.fill_normal(weights);
  const int part = pool.rows() / mixed;
  for (int k = 0; k < mixed; ++k) {
    const int row = k * part + std::min(static_cast<int>(part * random.uniform()), part - 1);
    add_scaled(factor * weights[k] / std::sqrt(dot(weights, weights)), pool.row(row), values);
  }
}

}  // namespace

Quantity reduced(Quantity inner, int size, const Reduction::Function& apply) {
  inner.link.reset();
  const auto reduction = std::make_shared<const Reduction>(Reduction{std::move(inner), apply});
  Quantity outer =
      Quantity::whole(size, [reduction](std::span<const double> z, std::span<double> values) {
        Vector entries(reduction->inner.entries.size());
        reduction->inner.evaluate_latent(z, entries);
        reduction->apply(entries, values);
      });
  outer.reduction = reduction;
  if (!reduction->inner.given) return outer;
  outer.given = [reduction, size](std::span<const double> values) {
    return reduced(reduction->inner.given(values), size, reduction->apply);
  };
  return outer;
}

Quantity Quantity::for_numbers(std::span<const double> values) const {
  Quantity fixed = given ? given(values) : *this;
  fixed.limits = limits;
  return fixed;
}

void Quantity::add_remainder(Random& random, double factor, std::span<double> values) const {
  if (!remainder) return;
  if (remainder->pool)
    return add_from_pool(*remainder->pool, random, factor * remainder->pool_scale, values);
  const Matrix& features = remainder->features;
  Vector noise(features.cols() > 0 ? features.cols() : entries.total);
  random.fill_normal(noise);
  if (features.cols() > 0) return multiply(features, Op::plain, noise, values, factor, 1);
  for (int k = 0; k < entries.size(); ++k)
    values[k] += factor * std::sqrt(remainder->variances[k]) * noise[entries.positions[k]];
}

void Quantity::draw_latent(std::span<const double> z, Random& random, double factor,
                           std::span<double> values) const {
  const Quantity& source = reduction ? reduction->inner : *this;
  Vector inner(reduction ? source.entries.size() : 0);
  const std::span<double> drawn = reduction ? inner : values;
  source.evaluate_latent(z, drawn);
  source.add_remainder(random, factor * source.remainder_factor(z), drawn);
  if (reduction) reduction->apply(drawn, values);
}

// NOLINTNEXTLINE(misc-no-recursion): it goes one level down.
Matrix Quantity::at(ConstView z, const RemainderDraws& draws) const {
  Matrix values(z.rows, entries.size());
  if (z.rows == 0) return values;
  if (reduction) {
    const Matrix inner = reduction->inner.at(z, draws);
    for (int k = 0; k < z.rows; ++k) reduction->apply(inner.row(k), values.row(k));
    return values;
  }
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
