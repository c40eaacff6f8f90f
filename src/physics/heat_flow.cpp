#include "physics/heat_flow.hpp"

#include "core/sorted.hpp"
#include "fem/integration.hpp"
#include "linalg/dense.hpp"
#include "physics/slow_modes.hpp"
#include "physics/stepped_forms.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double full_precision = 1e-12;

/// Every reading pays for each term of its window. With more of them than this for each node, that
/// outweighs the factorisations, and the windows are narrow.
constexpr std::int64_t crowded_readings = 10;
constexpr double narrow_window = 16;

/// With more times than this, a state for each takes too much memory.
constexpr int most_summed_states = 4;

/// As the load is of a body that starts at the temperature of its surroundings. Collective.
bool is_zero(const Vector& load, const Comm& comm) {
  return !comm.any(std::ranges::any_of(load, [](double value) { return value != 0; }));
}

template <class T>
int position_in(const std::vector<T>& sorted, T value) {
  return static_cast<int>(std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin());
}

template <class Coefficients>
Matrix tabulate(const Vector& times, int terms, const Coefficients& at) {
  Matrix table(static_cast<int>(times.size()), terms);
  for (int i = 0; i < table.rows(); ++i)
    std::copy_n(at(times[i]).begin(), terms, table.row(i).begin());
  return table;
}

}  // namespace

HeatFlow::Window::Window(const HeatEquation& equation, const Readout& readout, TimeWindow times,
                         double tolerance)
    : span(times),
      polynomial(StepPolynomial::fit(times, tolerance)),
      stepper(equation.family, equation.mass, equation.stiffness, polynomial.step(),
              &equation.losses) {
  std::vector<int> rows;
  std::vector<int> used;
  for (int row = 0; row < readout.size(); ++row) {
    const auto [form, time] = readout.readings[row];
    if (time < span.first || time > span.last) continue;
    rows.push_back(row);
    used.push_back(form);
    distinct_times.push_back(time);
  }
  used = sorted_distinct(std::move(used));
  distinct_times = sorted_distinct(std::move(distinct_times));
  forms = readout.forms(equation.space, used);
  of_one = forms * Vector(equation.space.size(), 1.0);
  for (std::size_t k = 0; k < used.size() && readout.is_point(used[k]); ++k) of_one[k] = 1;
  decay = tabulate(distinct_times, polynomial.solves(),
                   [&](double time) { return polynomial.decay(time); });
  for (const int row : rows) {
    const auto [form, time] = readout.readings[row];
    readings.push_back({row, position_in(used, form), position_in(distinct_times, time)});
  }
}

HeatFlow::HeatFlow(const HeatEquation& equation, const Readout& readout, double tolerance)
    : equation_(equation),
      reading_count_(readout.size()),
      tolerance_(tolerance),
      baseline_{equation.datum.value_or(0)} {
  Vector times;
  for (const Readout::Reading& reading : readout.readings) times.push_back(reading.time);
  times = sorted_distinct(std::move(times));
  const Comm& comm = equation.space.comm();
  const bool is_crowded =
      comm.sum(std::int64_t{readout.size()}) > crowded_readings * equation.space.layout().total();
  for (const TimeWindow& span :
       time_windows(comm.all_gather<double>(times), is_crowded ? narrow_window : wide_window))
    windows_.emplace_back(equation, readout, span, std::max(tolerance, full_precision));
}

Vector HeatFlow::typical_times() const {
  Vector times;
  for (const Window& window : windows_) {
    const auto [first, last] = window.span;
    times.push_back(first);
    if (last <= 2 * first) continue;
    const double parts = std::ceil(std::log(last / first) / std::log(narrow_window));
    for (int k = 1; k < parts; ++k) times.push_back(first * std::pow(last / first, k / parts));
    times.push_back(last);
  }
  return times;
}

int HeatFlow::solves_per_column() const {
  int solves = 0;
  for (const Window& window : windows_) solves += window.polynomial.solves();
  return solves;
}

double HeatFlow::error_bound() const {
  double bound = 0;
  for (const Window& window : windows_)
    bound = std::max(bound, window.polynomial.error(window.span));
  return bound;
}

/// Adds the window's readings of the terms, combined with a row of `coefficients` for each time.
/// The terms are summed on the mesh or on the forms, whichever is less work.
void HeatFlow::read(Window& window, ConstView loads, const Matrix& coefficients, double tolerance,
                    View readings) {
  window.stepper.allow_error(coefficients, tolerance);
  const int times = coefficients.rows();
  const int terms = coefficients.cols();
  Matrix on_forms(window.forms.rows(), loads.cols);
  if (times <= most_summed_states &&
      std::int64_t{times} * loads.rows < window.forms.pattern.entries()) {
    std::vector<Matrix> states;
    states.reserve(times);
    for (int t = 0; t < times; ++t) states.emplace_back(loads.rows, loads.cols);
    window.stepper.for_each_term(loads, terms, [&](int k, const Matrix& term) {
      for (int t = 0; t < times; ++t)
        add_scaled(coefficients(t, k), term.values(), states[t].values());
    });
    for (int t = 0; t < times; ++t) {
      window.forms.apply(states[t], on_forms);
      for (const auto [row, form, time] : window.readings) {
        if (time == t) add_scaled(1, on_forms.row(form), readings.row(row));
      }
    }
    return;
  }
  window.stepper.for_each_term(loads, terms, [&](int k, const Matrix& term) {
    window.forms.apply(term, on_forms);
    for (const auto [row, form, time] : window.readings) {
      add_scaled(coefficients(time, k), on_forms.row(form), readings.row(row));
    }
  });
}

void HeatFlow::expect_columns(int count) {
  const Layout& layout = equation_.space.layout();
  double stored = 0;
  for (Window& window : windows_) {
    const auto forms = static_cast<int>(layout.comm().sum(std::int64_t{window.forms.rows()}));
    const std::int64_t readings = layout.comm().sum(std::ssize(window.readings));
    if (window.adjoints) continue;
    const int solves = window.decay.cols();
    const auto cost = [&](double stepped, double kept) {
      const bool fits = stored + static_cast<double>(layout.total()) * kept <= most_stepped_entries;
      return fits ? solves * stepped + cost_of_products(kept, count, equation_.space.mesh().dim())
                  : infinity;
    };
    const double by_forms = cost(forms, 1.0 * forms * solves);
    const double by_readings = cost(static_cast<double>(readings), static_cast<double>(readings));
    const double least = std::min(by_forms, by_readings);
    const bool steps_back = least <= stepped_cost_share * count * solves;
    std::optional<Eigenpairs> modes;
    if (readings <= layout.total())
      modes = slow_modes(equation_, window.span, window.polynomial.error(window.span),
                         steps_back ? least : 1.0 * count * solves);
    if (modes) {
      expand(window, std::move(*modes));
    } else if (steps_back) {
      by_forms <= by_readings ? step_forms(window, forms)
                              : step_readings(window, static_cast<int>(readings));
      stored += static_cast<double>(layout.total()) * window.adjoints.value().cols();
    }
  }
}

void HeatFlow::expand(Window& window, Eigenpairs modes) const {
  const Layout& layout = equation_.space.layout();
  const int count = modes.vectors.cols();
  Matrix block(layout.local(), block_width(count));
  copy(modes.vectors, block.view().row_range(0, layout.owned()).col_range(0, count));
  layout.update_ghosts(block);
  Matrix on_forms(window.forms.rows(), block.cols());
  window.forms.apply(block, on_forms);
  Matrix& of_modes = window.of_adjoints.emplace(static_cast<int>(window.readings.size()), count);
  for (int i = 0; const auto [row, form, time] : window.readings) {
    for (int k = 0; k < count; ++k)
      of_modes(i, k) = on_forms(form, k) * std::exp(-modes.values[k] * window.distinct_times[time]);
    ++i;
  }
  window.adjoints = std::move(modes.vectors);
}

// Each term is a symmetric matrix, so a form's term is also the form's product with it.
void HeatFlow::step_forms(Window& window, int all_forms) const {
  const Layout& layout = equation_.space.layout();
  const int terms = window.decay.cols();
  window.first_form = static_cast<int>(layout.comm().offset(window.forms.rows()));
  Matrix& adjoints = window.adjoints.emplace(layout.owned(), all_forms * terms);
  for (int first = 0; first < all_forms; first += 2 * lanes) {
    const int count = std::min(2 * lanes, all_forms - first);
    Matrix units(window.forms.rows(), block_width(count));
    for (int k = 0; k < count; ++k) {
      const int form = first + k - window.first_form;
      if (form >= 0 && form < units.rows()) units(form, k) = 1;
    }
    Matrix loads(layout.local(), units.cols());
    window.forms.add_transposed(units, loads);
    layout.sum_shared(loads);
    window.stepper.for_each_term(loads, terms, [&](int term, const Matrix& values) {
      copy(values.view().row_range(0, layout.owned()).col_range(0, count),
           adjoints.view().col_range(term * all_forms + first, count));
    });
  }
}

void HeatFlow::step_readings(Window& window, int all_readings) const {
  const Layout& layout = equation_.space.layout();
  const auto own = static_cast<int>(window.readings.size());
  Matrix& units = window.of_adjoints.emplace(own, all_readings);
  const auto first_own = static_cast<int>(layout.comm().offset(own));
  for (int i = 0; i < own; ++i) units(i, first_own + i) = 1;
  Matrix& adjoints = window.adjoints.emplace(layout.owned(), all_readings);
  for (int first = 0; first < all_readings; first += 2 * lanes) {
    const int count = std::min(2 * lanes, all_readings - first);
    Matrix weights(reading_count_, block_width(count));
    for (int i = 0; i < own; ++i)
      std::copy_n(&units(i, first), count, &weights(window.readings[i].row, 0));
    copy(step_back(window, weights).view().row_range(0, layout.owned()).col_range(0, count),
         adjoints.view().col_range(first, count));
  }
}

/// The transpose of read() with the window's own coefficients.
Matrix HeatFlow::step_back(Window& window, ConstView readings) const {
  Matrix on_forms(window.forms.rows(), readings.cols);
  window.stepper.allow_error(window.decay, tolerance_);
  return window.stepper.sum_terms(readings.cols, window.decay.cols(), [&](int k, View load) {
    on_forms.set_zero();
    for (const auto [row, form, time] : window.readings)
      add_scaled(window.decay(time, k), readings.row(row), on_forms.row(form));
    window.forms.add_transposed(on_forms, load);
  });
}

void HeatFlow::read_stored(const Window& window, const Matrix& loads, View readings) const {
  const Matrix& adjoints = window.adjoints.value();
  const int all_forms = adjoints.cols() / window.decay.cols();
  Matrix terms = product(adjoints, loads.view().row_range(0, adjoints.rows()), Op::transposed);
  equation_.space.comm().sum_in_place(terms.values());
  if (window.of_adjoints) {
    const Matrix found = product(*window.of_adjoints, terms);
    for (int i = 0; i < found.rows(); ++i)
      add_scaled(1, found.row(i), readings.row(window.readings[i].row));
    return;
  }
  for (const auto [row, form, time] : window.readings) {
    for (int k = 0; k < window.decay.cols(); ++k)
      add_scaled(window.decay(time, k), terms.row(k * all_forms + window.first_form + form),
                 readings.row(row));
  }
}

void HeatFlow::add_stored_transposed(const Window& window, ConstView readings, Matrix& sum) const {
  const Matrix& adjoints = window.adjoints.value();
  const int all_forms = adjoints.cols() / window.decay.cols();
  Matrix terms(adjoints.cols(), readings.cols);
  if (window.of_adjoints) {
    Matrix own(window.of_adjoints->rows(), readings.cols);
    for (int i = 0; i < own.rows(); ++i)
      add_scaled(1, readings.row(window.readings[i].row), own.row(i));
    terms = product(*window.of_adjoints, own, Op::transposed);
  } else {
    for (const auto [row, form, time] : window.readings) {
      for (int k = 0; k < window.decay.cols(); ++k)
        add_scaled(window.decay(time, k), readings.row(row),
                   terms.row(k * all_forms + window.first_form + form));
    }
  }
  equation_.space.comm().sum_in_place(terms.values());
  multiply(adjoints, Op::plain, terms, Op::plain, sum.view().row_range(0, adjoints.rows()), 1, 1);
  equation_.space.layout().update_ghosts(sum);
}

void HeatFlow::respond(const Matrix& loads, View readings) {
  set_zero(readings);
  for (Window& window : windows_)
    window.adjoints ? read_stored(window, loads, readings)
                    : read(window, loads, window.decay, tolerance_, readings);
}

Matrix HeatFlow::respond_transposed(ConstView readings) {
  Matrix sum(equation_.space.size(), readings.cols);
  for (Window& window : windows_) {
    if (window.adjoints) {
      add_stored_transposed(window, readings, sum);
    } else {
      add_scaled(1, step_back(window, readings).values(), sum.values());
    }
  }
  return sum;
}

Vector HeatFlow::predict(const Coefficient& initial_state) {
  Vector values(reading_count_);
  const HeatEquation::Start start = equation_.start(initial_state);
  baseline_ = {start.datum, start.amplitude};
  for (Window& window : windows_) {
    const auto precise = StepPolynomial::fit(window.span, full_precision, window.polynomial.step());
    const auto add = [&](const Vector& right, Vector (StepPolynomial::*response)(double) const) {
      if (is_zero(right, equation_.space.comm())) return;
      read(window, as_column(right),
           tabulate(window.distinct_times, precise.solves(),
                    [&](double time) { return (precise.*response)(time); }),
           full_precision, as_writable_column(values));
    };
    add(start.load, &StepPolynomial::decay);
    if (equation_.is_forced) add(equation_.forcing, &StepPolynomial::forced);
    const Vector lifted = window.forms * equation_.lift;
    for (const auto [row, form, time] : window.readings)
      values[row] = (values[row] + lifted[form]) + start.datum * window.of_one[form];
  }
  return values;
}

HeatFlow::Window& HeatFlow::window_at(double time) {
  return *std::find_if(windows_.begin(), windows_.end() - 1,
                       [time](const Window& window) { return time <= window.span.last; });
}

Vector HeatFlow::state_at(const Coefficient& initial_state, double time) {
  Window& window = window_at(time);
  const auto precise = StepPolynomial::fit({time, time}, full_precision, window.polynomial.step());
  Vector state = equation_.lift;
  const auto add = [&](const Vector& right, const Vector& coefficients) {
    if (is_zero(right, equation_.space.comm())) return;
    add_scaled(1, window.stepper.combine_terms(as_column(right), coefficients).values(), state);
  };
  add(equation_.start(initial_state).load, precise.decay(time));
  if (equation_.is_forced) add(equation_.forcing, precise.forced(time));
  return state;
}

Matrix HeatFlow::evolve(const Matrix& loads, double time) {
  Window& window = window_at(time);
  return window.stepper.combine_terms(loads, window.polynomial.decay(time));
}

}  // namespace eigenbayes::detail
