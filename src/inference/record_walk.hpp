#pragma once

#include "inference/record_schedule.hpp"

namespace eigenbayes::detail {

/// One pass along a record, a block of knots at a time, which runs the model over each block.
///
/// A state has each history's process, then the lags, then the last misfit of each series of noise.
/// Misfits are the model's readings less the data, whitened, in the schedule's order.
class RecordWalk {
 public:
  /// Both must outlive the walk, which starts before the first block.
  RecordWalk(const RecordModel& model, const RecordSchedule& schedule);

  /// Moves to the next block, if there is one.
  bool next();
  int first_knot() const { return first_; }
  int knots() const { return count_; }
  int readings() const { return static_cast<int>(schedule_.at(first_, count_).size()); }
  /// Whether the model is the same in this block as in the one before.
  bool repeats() const;
  int process_states() const { return first_lag_; }
  int state_size() const { return first_series_ + schedule_.series(); }
  /// The block's innovations, which go knot by knot, and at each knot history by history.
  int innovations() const { return count_ * static_cast<int>(model_.histories.size()); }

  /// Takes states across the block without innovations, and returns their misfits. `data` has a
  /// column for each state and the model's rows, or is empty for zeros. With an `offset` there
  /// is one more state for each sensor, whose data are that for the sensor and zero for the others.
  Matrix predict(View states, ConstView data, double offset);

  struct Response {
    Matrix states, misfits;
  };
  /// The responses to the columns of `start`, and then to each of the block's innovations.
  Response respond(const Matrix& start);

 private:
  void advance(int knot, View states, int first_unit);
  void read(int knot, View states, ConstView data, double offset, View misfits);

  const RecordModel& model_;
  const RecordSchedule& schedule_;
  std::vector<int> value_rows_;  ///< of the histories in the state
  int first_lag_ = 0;
  int first_series_ = 0;

  int first_ = 0;
  int count_ = 0;
  int last_change_ = 0;  ///< the last knot whose step or scale is unlike that before
  LagStep step_;
  std::vector<LagStep> steps_;  ///< the distinct ones of the block
  std::vector<int> step_to_;    ///< for each of its knots
  Matrix earlier_values_, forms_;
};

}  // namespace eigenbayes::detail
