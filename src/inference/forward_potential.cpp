#include "inference/forward_potential.hpp"

#include <array>
#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The operations that a step spends on each coordinate, in random numbers and proposals.
constexpr double cost_per_coordinate = 50;
/// A sparse multiplication takes about as long as this many operations of a factorisation.
constexpr double cost_per_sparse_product = 4;

}  // namespace

ForwardPotential::ForwardPotential(InputMap inputs, ForwardMap& map, Noise noise, Comm space)
    : inputs_(std::move(inputs)),
      map_(map),
      noise_(std::move(noise)),
      space_(std::move(space)),
      cost_(step_overhead + cost_per_coordinate * inputs_.dimension() +
            space_.sum(cost_per_sparse_product * inputs_.cost()) + map.cost()),
      takes_batches_(map.takes_batches()),
      data_(map.outputs()),
      single_(make_blocks(1, true)) {}

ForwardPotential::Blocks ForwardPotential::make_blocks(int width, bool for_evaluation) const {
  const int evaluated = for_evaluation ? width : 0;
  return {{dimension(), width},   {map_.inputs(), evaluated},  {map_.inputs(), evaluated},
          {map_.inputs(), width}, {map_.outputs(), evaluated}, {map_.outputs(), width}};
}

void ForwardPotential::set_data(Vector data, double constant) {
  data_ = std::move(data);
  constant_ = constant;
}

double ForwardPotential::evaluate(std::span<const double> z, std::span<double> gradient) try {
  double value = 0;
  evaluate_columns(as_column(z), single_, {&value, 1}, as_writable_column(gradient));
  return value;
} catch (const SolveFailure&) {  // as for any other point at which the model has no solution
  std::ranges::fill(single_.readings.values(), NAN);
  return INFINITY;
}

// A batch that is not full costs as much as a full one. A narrower block would round differently,
// and draws must not depend on how many chains a rank has.
void ForwardPotential::evaluate_batch(ConstView z, std::span<double> values, View gradients) {
  if (!takes_batches()) return Potential::evaluate_batch(z, values, gradients);
  if (batch_.z.cols() == 0) batch_ = make_blocks(batch_width, true);
  const View columns = batch_.z;
  for (int first = 0; first < z.rows; first += batch_width) {
    const int count = std::min(batch_width, z.rows - first);
    if (batch_points_.rows() != count) batch_points_ = Matrix(count, z.cols);
    copy(z.row_range(first, count), batch_points_);
    transpose(batch_points_, columns);
    set_zero(columns.col_range(count, batch_width - count));
    std::array<double, batch_width> found{};
    evaluate_columns(columns, batch_, found, columns.row_range(0, gradients.cols));
    std::copy_n(found.begin(), count, values.begin() + first);
    transpose(columns.row_range(0, gradients.cols).col_range(0, count),
              gradients.row_range(first, count));
  }
}

// Always from a batch, so that they do not depend on whether they were at hand.
void ForwardPotential::readings_at(std::span<const double> z, std::span<double> values) {
  double value = 0;
  if (!takes_batches()) {
    evaluate(z, {});
    std::ranges::copy(readings(), values.begin());
    return;
  }
  int lane = batch_points_.rows() - 1;
  while (lane >= 0 && !std::ranges::equal(z, batch_points_.row(lane))) --lane;
  if (lane < 0) evaluate_batch(as_row(z), {&value, 1}, {nullptr, 1, 0, 0});
  copy(batch_.readings.view().col_range(std::max(lane, 0), 1), as_writable_column(values));
}

/// `gradients` has no rows if they are not wanted, and may be z itself.
void ForwardPotential::evaluate_columns(ConstView z, Blocks& blocks, std::span<double> values,
                                        View gradients) {
  inputs_.evaluate(z, blocks.values);
  map_.evaluate(blocks.values, blocks.readings);
  Matrix& whitened = blocks.whitened = blocks.readings;
  add_to_columns(data_, whitened, -1);
  noise_.whiten(whitened);
  if (z.cols == 1) {
    values[0] = dot(whitened.values(), whitened.values());
  } else {
    std::ranges::copy(column_dots(whitened, whitened), values.begin());
  }
  space_.sum_in_place(values);
  for (double& value : values) value = std::isfinite(value) ? value / 2 + constant_ : INFINITY;
  if (gradients.rows == 0 || std::isinf(std::ranges::min(values))) return;
  inputs_.slopes(blocks.values, blocks.slopes);
  pull_back(blocks, blocks.slopes, gradients);
}

void ForwardPotential::apply_hessian(std::span<const double> /*z*/,
                                     std::span<const double> direction, std::span<double> result) {
  hessian_times(as_column(direction), single_, as_writable_column(result));
}

void ForwardPotential::apply_hessians(std::span<const double> z, ConstView directions,
                                      View results) {
  if (hessians_at_once() == 1 || directions.rows == 1)
    return Potential::apply_hessians(z, directions, results);
  if (for_hessians_.z.cols() == 0) for_hessians_ = make_blocks(lanes, false);
  const View columns = for_hessians_.z;
  for (int first = 0; first < directions.rows; first += lanes) {
    const int count = std::min(lanes, directions.rows - first);
    set_zero(columns);
    transpose(directions.row_range(first, count), columns);
    hessian_times(columns, for_hessians_, columns);
    transpose(columns.col_range(0, count), results.row_range(first, count));
  }
}

void ForwardPotential::hessian_times(ConstView directions, Blocks& blocks, View results) {
  inputs_.apply(directions, blocks.on_inputs);
  scale_rows(blocks.on_inputs, single_.slopes.values());
  map_.apply(blocks.on_inputs, blocks.whitened);
  noise_.whiten(blocks.whitened);
  pull_back(blocks, single_.slopes, results);
}

/// The transposed Jacobian of the whitened readings, times the blocks' `whitened`. The link's
/// `slopes` are one column, or one for each.
void ForwardPotential::pull_back(Blocks& blocks, const Matrix& slopes, View gradients) {
  noise_.whiten_transposed(blocks.whitened);
  map_.apply_transposed(blocks.whitened, blocks.on_inputs);
  scale_rows(
      slopes.cols() == 1 ? blocks.on_inputs.view() : as_writable_column(blocks.on_inputs.values()),
      slopes.values());
  inputs_.apply_transposed(blocks.on_inputs, gradients);
  space_.sum_in_place(gradients.values());
}

}  // namespace eigenbayes::detail
