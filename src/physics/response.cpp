#include "physics/response.hpp"

#include <cmath>
#include <numeric>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Adds some columns of loads to a block of this width, from its column `first` on.
void place(const Loads& columns, double factor, int first, Loads& block, int width) {
  for (const auto member : Loads::members) {
    const Matrix& from = columns.*member;
    if (from.cols() == 0) continue;
    Matrix& to = block.*member;
    if (to.cols() == 0) to = Matrix(from.rows(), width);
    for (int node = 0; node < from.rows(); ++node)
      add_scaled(factor, from.row(node), to.row(node).subspan(first));
  }
}

}  // namespace

Timetable::Entry entry_of(const Drive& drive, std::span<const InputRange> inputs) {
  const bool has_knots = drive.unknown != Equation::known && !inputs[drive.unknown].knots.empty();
  return {drive.signal, has_knots ? &inputs[drive.unknown].knots : nullptr};
}

Response::Response(const Space& space, const Sampling& sampling, Pencil& pencil,
                   std::span<const Drive> drives, std::shared_ptr<const Timetable> timetable,
                   std::span<const InputRange> inputs, int expected_columns,
                   const ReducedBasis* reduced)
    : space_(space),
      sampling_(sampling),
      drives_(drives),
      timetable_(std::move(timetable)),
      inputs_(inputs),
      reader_(space, sampling, pencil, timetable_->rule(), expected_columns, reduced),
      offset_(sampling.readings.size()),
      answers_(drives.size()) {}

/// Takes one column of moments for a drive that is not a field's.
void Response::keep(std::size_t drive, ConstView moments) {
  const Drive& its = drives_[drive];
  const Matrix column(moments);
  const int rows = reader_.rows_per_form();
  if (is_history(its)) {
    Matrix& weights = answers_[drive] =
        timetable_->rule().weights({column.data(), sampling_.forms.rows(), rows, rows});
    // A table holds each lag less the signal, and a filter the lag itself.
    for (int form = 0; form < weights.rows(); ++form) {
      const std::span<double> row = weights.row(form);
      if (!sampling_.feels(form, its.experiment)) std::ranges::fill(row, 0.0);
      row[0] -= std::accumulate(row.begin() + 1, row.end(), 0.0);
    }
    return;
  }
  if (its.unknown != Equation::known) answers_[drive] = Matrix(static_cast<int>(offset_.size()), 1);
  const View readings =
      its.unknown == Equation::known ? as_writable_column(offset_) : answers_[drive].view();
  reader_.add_readings(timetable_->table(its.signal), its.experiment, column, readings);
  for (std::size_t k = 0; k < its.at_zero.size(); ++k)
    readings(sampling_.readings[k].row, 0) += its.at_zero[k];
}

void Response::solve() {
  if (std::exchange(is_solved_, true)) return;
  std::vector<std::size_t> shapes;
  for (std::size_t d = 0; d < drives_.size(); ++d) {
    if (!drives_[d].field) shapes.push_back(d);
  }
  for (std::size_t first = 0; first < shapes.size(); first += std::size_t{2} * lanes) {
    const int count = std::min(2 * lanes, static_cast<int>(shapes.size() - first));
    const int width = block_width(count);
    Loads block;
    for (int c = 0; c < count; ++c) place(drives_[shapes[first + c]].loads, 1, c, block, width);
    const Matrix moments = reader_.moments(block, width);
    for (int c = 0; c < count; ++c) keep(shapes[first + c], moments.view().col_range(c, 1));
  }
}

const Vector& Response::offset() {
  solve();
  return offset_;
}

void Response::add_initial(const Drive& drive, ConstView values, View readings) const {
  const SparseRows& forms = drive.field->at_zero;
  Matrix initial(forms.rows(), values.cols);
  forms.apply(values, initial);
  for (int k = 0; k < forms.rows(); ++k)
    add_scaled(1, initial.row(k), readings.row(sampling_.readings[k].row));
}

/// The part of the histories and the constants.
void Response::add_shapes(ConstView changes, View readings) const {
  for (std::size_t d = 0; d < drives_.size(); ++d) {
    const Drive& drive = drives_[d];
    if (drive.unknown == Equation::known || drive.field) continue;
    const InputRange& range = inputs_[drive.unknown];
    if (!is_history(drive)) {
      multiply(answers_[d], Op::plain, range.in(changes), Op::plain, readings, 1, 1);
      continue;
    }
    filter_of(drive).run(range.in(changes), [&](int knot, ConstView state) {
      if (range.time_of_knot[knot] < 0) return;
      for (const auto [row, form, time] : sampling_.at_time(range.time_of_knot[knot]))
        multiply(state, Op::transposed, answers_[d].row(form), readings.row(row), 1, 1);
    });
  }
}

void Response::add(ConstView changes, View readings) {
  for (const Drive& drive : drives_) {
    if (!drive.field) continue;
    const ConstView values = inputs_[drive.unknown].in(changes);
    const bool is_zero = std::ranges::all_of(values.values(), [](double v) { return v == 0; });
    if (!space_.comm().any(!is_zero)) continue;
    reader_.add_readings(timetable_->table(drive.signal), drive.experiment,
                         reader_.moments(drive.field->of(values), changes.cols), readings);
    add_initial(drive, values, readings);
  }
  solve();
  add_shapes(changes, readings);
}

void Response::add_transposed(ConstView weights, View gradients) {
  solve();
  for (std::size_t d = 0; d < drives_.size(); ++d) {
    const Drive& drive = drives_[d];
    if (drive.unknown == Equation::known) continue;
    const InputRange& range = inputs_[drive.unknown];
    const View mine = range.in(gradients);
    if (drive.field) {
      Matrix moments = reader_.no_moments(weights.cols);
      reader_.add_transposed(timetable_->table(drive.signal), drive.experiment, weights, moments);
      drive.field->add_transposed(reader_.moments_transposed(moments), mine);
      for (int k = 0; k < drive.field->at_zero.rows(); ++k)
        drive.field->at_zero.add_row(k, weights.row(sampling_.readings[k].row), mine);
    } else if (is_history(drive)) {
      const auto add_weights = [&](int knot, View on_state) {
        if (range.time_of_knot[knot] < 0) return;
        for (const auto [row, form, time] : sampling_.at_time(range.time_of_knot[knot])) {
          for (int j = 0; j < on_state.rows; ++j)
            add_scaled(answers_[d](form, j), weights.row(row), on_state.row(j));
        }
      };
      filter_of(drive).run_transposed(add_weights, mine);
    } else {
      multiply(answers_[d], Op::transposed, weights, Op::plain, mine, 1, 1);
    }
  }
}

LagModel Response::lag_model() {
  solve();
  LagModel model{.form = std::vector<int>(sampling_.readings.size()), .owner = timetable_};
  for (const auto [row, form, time] : sampling_.readings) model.form[row] = form;
  for (std::size_t d = 0; d < drives_.size(); ++d) {
    if (is_history(drives_[d])) {
      model.parts.push_back({drives_[d].unknown, &filter_of(drives_[d]), answers_[d]});
    }
  }
  return model;
}

Matrix Response::history_table(const Drive& drive, ConstView history) const {
  Matrix table(static_cast<int>(sampling_.times.size()), reader_.rows_per_form());
  filter_of(drive).run(history, [&](int knot, ConstView state) {
    const int time = inputs_[drive.unknown].time_of_knot[knot];
    for (int j = 0; j < state.rows && time >= 0; ++j)
      table(time, j) = state(j, 0) - (j > 0 ? state(0, 0) : 0);
  });
  return timetable_->rule().coefficients(table);
}

Response::Trace Response::trace(std::span<const double> changes) {
  const auto count = static_cast<int>(drives_.size());
  const int width = block_width(std::max(count, 1));
  const auto values_of = [&](const Drive& drive) {
    return inputs_[drive.unknown].in(as_column(changes));
  };
  Loads block;
  for (int d = 0; d < count; ++d) {
    const Drive& drive = drives_[d];
    place(drive.field ? drive.field->of(values_of(drive)) : drive.loads, 1, d, block, width);
  }
  Trace result{.readings = Vector(offset_.size())};
  const View readings = as_writable_column(result.readings);
  const Matrix moments = reader_.moments(block, width, {.solved = [&](int, const Matrix& solution) {
                                           result.solutions.push_back(solution);
                                         }});
  const bool is_new = !std::exchange(is_solved_, true);
  for (int d = 0; d < count; ++d) {
    const Drive& drive = drives_[d];
    Matrix& table =
        result.tables.emplace_back(is_history(drive) ? history_table(drive, values_of(drive))
                                                     : timetable_->table(drive.signal));
    result.experiments.push_back(drive.experiment);
    if (drive.field) {
      reader_.add_readings(table, drive.experiment, moments.view().col_range(d, 1), readings);
      add_initial(drive, values_of(drive), readings);
      continue;
    }
    if (is_new) keep(d, moments.view().col_range(d, 1));
    if (drive.unknown == Equation::known || is_history(drive)) continue;
    for (double& entry : table.values()) entry *= values_of(drive)(0, 0);
  }
  add_scaled(1, offset_, result.readings);
  add_shapes(as_column(changes), readings);
  return result;
}

Loads peak_loads(std::span<const Drive> drives, std::span<const InputRange> inputs,
                 ConstView changes, int experiment) {
  Loads block;
  for (const Drive& drive : drives) {
    if (drive.experiment != every_experiment && drive.experiment != experiment) continue;
    const double peak = !drive.signal               ? 1
                        : drive.signal->peak() != 0 ? drive.signal->peak()
                                                    : drive.signal->initial();
    if (drive.unknown == Equation::known) {
      place(drive.loads, peak, 0, block, changes.cols);
      continue;
    }
    const ConstView values = inputs[drive.unknown].in(changes);
    if (drive.field) place(drive.field->of(values), peak, 0, block, changes.cols);
    for (int c = 0; c < changes.cols && !drive.field; ++c) {
      double largest = 0;
      for (int i = 0; i < values.rows; ++i) {
        if (std::abs(values(i, c)) > std::abs(largest)) largest = values(i, c);
      }
      place(drive.loads, peak * largest, c, block, changes.cols);
    }
  }
  return block;
}

}  // namespace eigenbayes::detail
