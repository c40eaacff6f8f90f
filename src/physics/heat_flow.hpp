#pragma once

#include <deque>

#include "evolution/step_polynomial.hpp"
#include "evolution/time_stepper.hpp"
#include "physics/field_map.hpp"
#include "physics/heat_equation.hpp"
#include "physics/readout.hpp"
#include "spectral/eigenproblem.hpp"

namespace eigenbayes::detail {

/// Carries initial states to their readings after t = 0, and leaves zeros for the others. All calls
/// are collective over the space group.
class HeatFlow {
 public:
  /// `tolerance` bounds the time-stepping error of respond(), relative to the initial state.
  /// `equation` must outlive the flow.
  HeatFlow(const HeatEquation& equation, const Readout& readout, double tolerance);

  int solves_per_column() const;
  double error_bound() const;
  /// A few times that span the readings'.
  Vector typical_times() const;

  /// Where the forms or the readings are few, it is cheaper to step each of them backwards once
  /// than this many columns forwards. Where few of the equation's modes outlive the first time, it
  /// is cheaper to find those. The two products below then take no solve.
  void expect_columns(int count);
  /// The linear part: the readings for a block of loads M u(0), without sources or boundary values.
  void respond(const Matrix& loads, View readings);
  Matrix respond_transposed(ConstView readings);
  /// The same for the whole state at one of the typical times.
  Matrix evolve(const Matrix& loads, double time);

  /// The readings for one initial state, to nearly full precision: a large offset, as in kelvin,
  /// must not drown the signal.
  Vector predict(const Coefficient& initial_state);
  /// Of the last prediction.
  Baseline baseline() const { return baseline_; }
  /// The state at one of the typical times, less a constant, to the same precision.
  Vector state_at(const Coefficient& initial_state, double time);

 private:
  /// The readings that share one factorisation.
  struct Window {
    Window(const HeatEquation& equation, const Readout& readout, TimeWindow times,
           double tolerance);

    TimeWindow span;
    StepPolynomial polynomial;
    TimeStepper stepper;
    SparseRows forms;
    Vector of_one;  ///< each form's value for the constant 1
    Vector distinct_times;
    struct Reading {
      int row;
      int form;  ///< in `forms`
      int time;  ///< in distinct_times
    };
    std::vector<Reading> readings;
    Matrix decay;  ///< a row of coefficients for each distinct time
    /// If stored: vectors over the owned nodes, whose products with a load give its readings. They
    /// are the slow modes, or every rank's readings stepped backwards, or its forms, with a column
    /// for each term of each form. This rank's forms begin at `first_form`.
    std::optional<Matrix> adjoints;
    int first_form = 0;
    std::optional<Matrix> of_adjoints;  ///< for the first two: each one's part in each reading
  };

  void expand(Window& window, Eigenpairs modes) const;
  void step_forms(Window& window, int all_forms) const;
  void step_readings(Window& window, int all_readings) const;
  Matrix step_back(Window& window, ConstView readings) const;
  void read_stored(const Window& window, const Matrix& loads, View readings) const;
  void add_stored_transposed(const Window& window, ConstView readings, Matrix& sum) const;
  Window& window_at(double time);
  static void read(Window& window, ConstView loads, const Matrix& coefficients, double tolerance,
                   View readings);

  const HeatEquation& equation_;
  int reading_count_;
  double tolerance_;
  Baseline baseline_;
  std::deque<Window> windows_;
};

}  // namespace eigenbayes::detail
