#include "inference/reduced_map.hpp"

#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {
namespace {

/// The draws in one round. The last round is the test, and this many make a false pass unlikely.
constexpr int width = 2 * lanes;
/// What is left of a vector below this share of its length is rounding.
constexpr double rounding_share = 1e-13;
/// A vector that shrinks by this factor has lost its orthogonality to the whole basis.
constexpr double severe_cancellation = 1e-4;

}  // namespace

/// Adds what the rows of `readings` have outside the basis, and says whether there was any.
bool ReducedMap::extend_basis(Matrix readings, double tolerance) {
  const auto remove_from = [&](View rows, int first) {
    const ConstView known = basis().row_range(first, basis_rows_ - first);
    for (int pass = 0; pass < 2; ++pass) {
      Matrix along = product(rows, known, Op::plain, Op::transposed);
      space_.sum_in_place(along.values());
      multiply(along, Op::plain, known, Op::plain, rows, -1, 1);
    }
  };
  const double rounding =
      rounding_share * std::sqrt(space_.sum(dot(readings.values(), readings.values())));
  if (!std::isfinite(rounding)) refuse("The prior's draws overflow. Lower prior.sd or prior.mean.");
  remove_from(readings, 0);
  const int known_before = basis_rows_;
  for (int k = 0; k < readings.rows(); ++k) {
    const std::span<double> row = readings.row(k);
    const auto length_of = [&] { return std::sqrt(space_.sum(dot(row, row))); };
    const double outside = length_of();
    remove_from(readings.view().row_range(k, 1), known_before);
    if (length_of() < severe_cancellation * outside)
      remove_from(readings.view().row_range(k, 1), 0);
    const double length = length_of();
    if (length <= std::max(tolerance, rounding)) continue;
    for (const double value : row) basis_.push_back(value / length);
    ++basis_rows_;
  }
  return basis_rows_ > known_before;
}

ReducedMap::ReducedMap(ForwardMap& full, Noise noise, Comm space,
                       const std::function<Vector(int)>& draw, double tolerance)
    : noise_(std::move(noise)), space_(std::move(space)) {
  Matrix inputs(full.inputs(), width);
  Matrix readings(full.outputs(), width);
  for (int first = 0;; first += width) {
    for (int k = 0; k < width; ++k) inputs.set_column(k, draw(first + k));
    full.apply(inputs, readings);
    noise_.whiten(readings);
    if (!extend_basis(transposed(readings), tolerance)) break;
  }

  // The matrix itself comes from the adjoint, so within the subspace it is exact for any input.
  matrix_ = Matrix(basis_rows_, inputs.rows());
  for (int first = 0; first < rank(); first += width) {
    const int columns = std::min(width, rank() - first);
    readings.set_zero();
    transpose(basis().row_range(first, columns), readings);
    noise_.whiten_transposed(readings);
    full.apply_transposed(readings, inputs);
    transpose(inputs.view().col_range(0, columns), matrix_.view().row_range(first, columns));
  }
}

ReducedMap::Projection ReducedMap::project(Vector readings) const {
  noise_.whiten(as_writable_column(readings));
  Vector coordinates = product(basis(), readings);
  space_.sum_in_place(coordinates);
  multiply(basis(), Op::transposed, coordinates, readings, -1, 1);
  return {std::move(coordinates), space_.sum(dot(readings, readings))};
}

Vector ReducedMap::expand(std::span<const double> coordinates) const {
  Vector readings = product(basis(), coordinates, Op::transposed);
  noise_.colour(as_writable_column(readings));
  return readings;
}

Matrix& ReducedMap::work(int columns) {
  if (work_.cols() != columns) work_ = Matrix(rank(), columns);
  return work_;
}

void ReducedMap::apply(ConstView changes, View readings) {
  Matrix& coordinates = work(changes.cols);
  multiply(matrix_, Op::plain, changes, Op::plain, coordinates);
  space_.sum_in_place(coordinates.values());
  copy(coordinates.view().row_range(0, outputs()), readings);
}

void ReducedMap::apply_transposed(ConstView weights, View gradients) {
  Matrix& coordinates = work(weights.cols);
  copy(weights, coordinates);
  space_.broadcast_in_place(coordinates.values());
  multiply(matrix_, Op::transposed, coordinates, Op::plain, gradients);
}

}  // namespace eigenbayes::detail
