#include "inference/forward_potential.hpp"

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
      data_(map.outputs()),
      values_(map.inputs()),
      slopes_(map.inputs()),
      on_inputs_(map.inputs()),
      readings_(map.outputs()),
      whitened_(map.outputs()) {}

void ForwardPotential::set_data(Vector data, double constant) {
  data_ = std::move(data);
  constant_ = constant;
}

double ForwardPotential::evaluate(std::span<const double> z, std::span<double> gradient) try {
  inputs_.evaluate(z, values_);
  map_.evaluate(as_column(values_), as_writable_column(readings_));
  for (std::size_t i = 0; i < data_.size(); ++i) whitened_[i] = readings_[i] - data_[i];
  noise_.whiten(as_writable_column(whitened_));
  const double squares = space_.sum(dot(whitened_, whitened_));
  if (!std::isfinite(squares)) return INFINITY;
  if (!gradient.empty()) {
    inputs_.slopes(values_, slopes_);
    pull_back(gradient);
  }
  return squares / 2 + constant_;
} catch (const SolveFailure&) {  // as for any other point at which the model has no solution
  std::ranges::fill(readings_, NAN);
  return INFINITY;
}

void ForwardPotential::apply_hessian(std::span<const double> /*z*/,
                                     std::span<const double> direction, std::span<double> result) {
  inputs_.apply(as_column(direction), as_writable_column(on_inputs_));
  scale_rows(as_writable_column(on_inputs_), slopes_);
  map_.apply(as_column(on_inputs_), as_writable_column(whitened_));
  noise_.whiten(as_writable_column(whitened_));
  pull_back(result);
}

/// The transposed Jacobian of the whitened readings, times `whitened_`.
void ForwardPotential::pull_back(std::span<double> gradient) {
  noise_.whiten_transposed(as_writable_column(whitened_));
  map_.apply_transposed(as_column(whitened_), as_writable_column(on_inputs_));
  scale_rows(as_writable_column(on_inputs_), slopes_);
  inputs_.apply_transposed(as_column(on_inputs_), as_writable_column(gradient));
  space_.sum_in_place(gradient);
}

}  // namespace eigenbayes::detail
