#pragma once

#include "evolution/timetable.hpp"
#include "physics/drives.hpp"
#include "physics/field_map.hpp"
#include "physics/term_reader.hpp"

namespace eigenbayes::detail {

/// Where one unknown's values lie in a map's inputs.
struct InputRange {
  int first = 0;
  int count = 0;
  /// Of a history: its knots, and for each the position of that time in the sampling, or -1.
  Vector knots;
  std::vector<int> time_of_knot;

  template <class T>
  MatrixView<T> in(MatrixView<T> inputs) const {
    return inputs.row_range(first, count);
  }
};

Timetable::Entry entry_of(const Drive& drive, std::span<const InputRange> inputs);

/// A block of loads for some changes, with each signal at its peak, which shows where a solution is
/// steep. Its first column includes the known drives.
Loads peak_loads(std::span<const Drive> drives, std::span<const InputRange> inputs,
                 ConstView changes, int experiment);

/// The readings of an equation with fixed matrices: those of its known drives, plus a linear map of
/// the changes in its unknowns. All calls are collective over the space group.
class Response {
 public:
  /// All but `timetable` must outlive it, and the pencil must be prepared for that table's rule.
  Response(const Space& space, const Sampling& sampling, Pencil& pencil,
           std::span<const Drive> drives, std::shared_ptr<const Timetable> timetable,
           std::span<const InputRange> inputs, int expected_columns,
           const ReducedBasis* reduced = nullptr);

  TermReader& reader() { return reader_; }

  /// The readings of the known drives.
  const Vector& offset();
  void add(ConstView changes, View readings);
  void add_transposed(ConstView weights, View gradients);
  LagModel lag_model();

  /// For derivatives by the conductivity: the readings at one column of changes, as the terms of a
  /// block with a column for each drive, and each drive's coefficients and experiment.
  struct Trace {
    Vector readings;
    std::vector<Matrix> solutions;  ///< of each solve
    std::vector<Matrix> tables;
    std::vector<int> experiments;
  };
  Trace trace(std::span<const double> changes);

 private:
  bool is_history(const Drive& drive) const { return entry_of(drive, inputs_).knots != nullptr; }
  const LagFilter& filter_of(const Drive& drive) const {
    return timetable_->filter(entry_of(drive, inputs_));
  }
  void solve();
  void keep(std::size_t drive, ConstView moments);
  void add_initial(const Drive& drive, ConstView values, View readings) const;
  void add_shapes(ConstView changes, View readings) const;
  Matrix history_table(const Drive& drive, ConstView history) const;

  const Space& space_;
  const Sampling& sampling_;
  std::span<const Drive> drives_;
  std::shared_ptr<const Timetable> timetable_;
  std::span<const InputRange> inputs_;
  TermReader reader_;
  bool is_solved_ = false;
  Vector offset_;
  /// For a constant's drive its readings, and for a history's the forms' weights on the lags.
  std::vector<Matrix> answers_;
};

}  // namespace eigenbayes::detail
