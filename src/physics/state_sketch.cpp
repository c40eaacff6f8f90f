#include "physics/state_sketch.hpp"

#include "core/random.hpp"
#include "core/sorted.hpp"

namespace eigenbayes::detail {
namespace {

/// A rule's pole is about this many times the inverse of the delays that it serves, so as many
/// backward Euler steps reach those.
constexpr int steps_to_a_delay = 12;
constexpr int steps_to_a_short_delay = 2;
/// The sums take this many of the readings' times, and as many that are evenly spaced.
constexpr int sketched_times = 32;
constexpr int sums = 2;

Matrix scaled_columns(const Matrix& block, int columns, double factor) {
  Matrix result(block.view().col_range(0, columns));
  for (double& value : result.values()) value *= factor;
  return result;
}

Vector times_to_sketch(const Vector& read) {
  Vector times;
  for (int k = 1; k <= sketched_times; ++k) {
    times.push_back(read.back() * k / sketched_times);
    times.push_back(read[(k - 1) * read.size() / sketched_times]);
  }
  return sorted_distinct(std::move(times));
}

/// A row of the terms' coefficients for each sum. Its expected energy is the mean over the times.
Matrix random_sums(const RationalRule& rule, const Matrix& table) {
  Matrix weights = standard_draws(0, Purpose::range_finder, sums, table.rows());
  for (double& weight : weights.values()) weight /= std::sqrt(table.rows());
  return product(weights, rule.coefficients(table));
}

/// Appends a block for each row of coefficients.
void add_sums(Pencil& pencil, const RationalRule& rule, const Loads& loads, int columns,
              const Matrix& coefficients, Op op, std::vector<Matrix>& blocks) {
  const int width = block_width(columns);
  std::vector<Matrix> totals(coefficients.rows(), Matrix(pencil.layout().local(), width));
  const Pencil::Visit add = [&](int k, const Matrix& term) {
    for (int j = 0; j < coefficients.rows(); ++j)
      add_scaled(coefficients(j, k), term.values(), totals[j].values());
  };
  Matrix load = pencil.settle(rule, loads, width, add, {}, op);
  if (coefficients.cols() > 1) pencil.for_each_term(rule, std::move(load), add, {}, op);
  for (const Matrix& total : totals) blocks.push_back(scaled_columns(total, columns, 1));
}

/// Random combinations of the forms, which do not depend on the ranks.
Matrix loads_of_forms(const Layout& layout, const Sampling& sampling, int experiment) {
  Matrix weights(sampling.forms.rows(), lanes);
  const std::int64_t first = layout.comm().offset(weights.rows());
  for (int form = 0; form < weights.rows(); ++form) {
    if (sampling.feels(form, experiment))
      Random(1, Purpose::range_finder, first + form).fill_normal(weights.row(form));
  }
  return sampling.loads(layout, weights);
}

}  // namespace

// Times the time, energy has the units of a squared state at every stage.
void sketch_by_poles(Pencil& pencil, const RationalRule& rule, const Sampling& sampling,
                     const Loads& loads, int columns, FieldMap::States& states) {
  const auto add = [&](const Matrix& block, double time) {
    states.blocks.push_back(scaled_columns(block, columns, std::sqrt(time)));
  };
  if (rule.lags().starts_steady) {
    Loads steady = loads;
    add(pencil.euler_step(0, steady, block_width(columns)),
        rule.terms() > 0 ? sampling.times.back() : 1);
  }
  for (const double pole : rule.terms() > 0 ? rule.poles() : Vector()) {
    Loads present = loads;
    for (int step = 1; step <= steps_to_a_delay; ++step) {
      const Matrix state = pencil.euler_step(pole, present, block_width(columns));
      if (step == steps_to_a_short_delay || step == steps_to_a_delay) add(state, step / pole);
    }
  }
}

// A reading's error is the integral over time of the state's error against the adjoint's, which
// for a lasting load is the adjoint's answer to a step.
void sketch_with_adjoints(Pencil& pencil, const RationalRule& rule, const Sampling& sampling,
                          int experiment, const Loads& loads, int columns,
                          FieldMap::States& states) {
  const Matrix of_forms = loads_of_forms(pencil.layout(), sampling, experiment);
  const auto add = [&](const Loads& forward, const Loads& backward, const Matrix& coefficients) {
    add_sums(pencil, rule, forward, columns, coefficients, Op::plain, states.blocks);
    add_sums(pencil, rule, backward, lanes, coefficients, Op::transposed, states.adjoints);
  };
  const Loads lasting{loads.force, loads.lift, {}};
  if (rule.lags().starts_steady) add(lasting, {.force = of_forms}, Matrix::identity(1));
  if (rule.terms() == 0) return;
  const Vector times = times_to_sketch(sampling.times);
  if (loads.force.cols() > 0 || loads.lift.cols() > 0) {
    Signal step(0);
    step.append(times.back(), {1});
    add(lasting, {.force = of_forms}, random_sums(rule, lag_table(step, rule.lags(), times)));
  }
  if (loads.start.cols() > 0) {
    add({.start = loads.start}, {.start = scaled_columns(of_forms, lanes, times.back())},
        random_sums(rule, decay_table(rule.lags(), times)));
  }
}

double growth_of_terms(Pencil& pencil, const RationalRule& rule) {
  const Layout& layout = pencil.layout();
  Matrix state(layout.local(), 1);
  for (int node = 0; node < layout.local(); ++node)
    state(node, 0) = Random(2, Purpose::range_finder, layout.global(node)).uniform();
  const Matrix load = pencil.times(pencil.mass(), state);
  double largest = 0;
  pencil.for_each_term(rule, load, [&](int /*k*/, const Matrix& term) {
    largest = std::max(largest, layout.dots(term, pencil.times(pencil.mass(), term))[0]);
  });
  return std::sqrt(largest / layout.dots(state, load)[0]);
}

}  // namespace eigenbayes::detail
