#include "physics/field_map.hpp"

#include <cmath>

#include "core/error.hpp"
#include "fem/integration.hpp"

namespace eigenbayes::detail {

int FieldMap::first_input(int unknown) const {
  std::size_t count = 0;
  for (int k = 0; k < unknown; ++k) count += sites_[k].size();
  return static_cast<int>(count);
}

Vector FieldMap::sample(std::span<const Coefficient> unknowns) const {
  Vector all;
  for (std::size_t k = 0; k < sites_.size(); ++k) {
    const Vector values = values_at(mesh_, unknowns[k], sites_[k]);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

Vector FieldMap::predict(std::span<const Coefficient> unknowns) {
  Vector readings(outputs());
  evaluate(as_column(sample(unknowns)), as_writable_column(readings));
  return readings;
}

void VectorMap::evaluate(ConstView unknowns, View readings) {
  const auto solve = [&](std::span<const double> point, std::span<double> values) {
    try {
      if (!evaluate_one(point, values)) std::ranges::fill(values, NAN);
    } catch (const SolveFailure&) {
      std::ranges::fill(values, NAN);
    }
  };
  if (has_several_points()) forget_points();
  if (unknowns.cols == 1) {
    solve(unknowns.values(), readings.values());
    return;
  }
  for_each_column(unknowns, readings, solve);
  points_ = transposed(unknowns);
}

template <class Product>
void VectorMap::for_each_column(ConstView in, View out, const Product& product) {
  if (in.cols == 1) {
    product(in.values(), out.values());
    return;
  }
  const Matrix vectors = transposed(in);
  Matrix images(out.cols, out.rows);
  Vector readings(outputs());
  for (int k = 0; k < in.cols; ++k) {
    if (!has_several_points() || evaluate_one(points_.row(k), readings)) {
      product(vectors.row(k), images.row(k));
    } else {
      std::ranges::fill(images.row(k), NAN);
    }
  }
  transpose(images, out);
}

void VectorMap::apply(ConstView changes, View readings) {
  for_each_column(changes, readings, [this](auto in, auto out) { apply_one(in, out); });
}

void VectorMap::apply_transposed(ConstView weights, View gradients) {
  for_each_column(weights, gradients, [this](auto in, auto out) { apply_transposed_one(in, out); });
}

}  // namespace eigenbayes::detail
