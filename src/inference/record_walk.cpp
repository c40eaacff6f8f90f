#include "inference/record_walk.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

RecordWalk::RecordWalk(const RecordModel& model, const RecordSchedule& schedule)
    : model_(model),
      schedule_(schedule),
      steps_(schedule.block_length()),
      step_to_(schedule.block_length()) {
  for (const RecordModel::History& history : model.histories) {
    first_lag_ += history.process->order();
    value_rows_.push_back(first_lag_ - 1);
  }
  first_series_ = first_lag_ + model.weights.cols();
  step_.decay = step_.before = step_.after = step_.turn = Vector(model.weights.cols());
  if (!model.initial.empty()) step_.after = model.initial;
}

bool RecordWalk::next() {
  first_ += count_;
  count_ = std::min(schedule_.block_length(), static_cast<int>(model_.knots().size()) - first_);
  int distinct = 0;
  for (int knot = first_; knot < first_ + count_; ++knot) {
    // The step to the first knot sets the initial values.
    const bool changed = knot > 0 && !model_.driven_by.empty() && model_.step(knot - 1, step_);
    if (changed || knot == first_) steps_[distinct++] = step_;
    step_to_[knot - first_] = distinct - 1;

    bool same = !changed && knot > 1;
    for (const RecordModel::History& history : model_.histories)
      same = same && history.process->repeats(knot);
    if (same && !model_.scale.values().empty())
      same = std::ranges::equal(model_.scale.row(knot), model_.scale.row(knot - 1));
    if (!same) last_change_ = knot;
  }
  return count_ > 0;
}

bool RecordWalk::repeats() const {
  if (count_ < schedule_.block_length() || last_change_ > first_ - count_) return false;
  for (int knot = first_; knot < first_ + count_; ++knot) {
    if (!schedule_.alike(knot, knot - count_)) return false;
  }
  return true;
}

/// From `first_unit` on, each column gets a unit innovation of one history.
void RecordWalk::advance(int knot, View states, int first_unit) {
  const int width = states.cols;
  for (int h = 0; h < std::ssize(value_rows_); ++h) {
    const MaternProcess& process = *model_.histories[h].process;
    const View part = states.row_range(value_rows_[h] + 1 - process.order(), process.order());
    std::ranges::copy(states.row(value_rows_[h]), earlier_values_.row(h).begin());
    process.advance(knot, part);
    if (first_unit < width) copy(as_column(process.gain(knot)), part.col_range(first_unit + h, 1));
  }
  const LagStep& step = steps_[step_to_[knot - first_]];
  for (int i = 0; i < model_.weights.cols(); ++i) {
    const int h = model_.driven_by[i];
    double* lag = &states(first_lag_ + i, 0);
    const double* earlier = &earlier_values_(h, 0);
    const double* later = &states(value_rows_[h], 0);
    const auto [decay, before, after] = std::tuple(step.decay[i], step.before[i], step.after[i]);
    if (const double turn = step.turn[i]; turn != 0) {
      double* other = &states(first_lag_ + ++i, 0);
      for (int j = 0; j < width; ++j) {
        const double first = lag[j];
        lag[j] = decay * first + turn * other[j] + before * earlier[j] + after * later[j];
        other[j] = decay * other[j] - turn * first + step.before[i] * earlier[j] +
                   step.after[i] * later[j];
      }
      continue;
    }
    if (width == 1) {
      *lag = decay * *lag + before * *earlier + after * *later;
      continue;
    }
    for (int j = 0; j < width; ++j)
      lag[j] = decay * lag[j] + before * earlier[j] + after * later[j];
  }
}

void RecordWalk::read(int knot, View states, ConstView data, double offset, View misfits) {
  const std::span entries = schedule_.at(knot);
  const ConstView lags = states.row_range(first_lag_, model_.weights.cols());
  const int width = states.cols;
  const bool all_forms = 3 * std::ssize(entries) > model_.weights.rows();
  if (all_forms)
    multiply(model_.weights, Op::plain, lags, Op::plain, forms_.view().col_range(0, width));

  for (int k = 0; k < std::ssize(entries); ++k) {
    const RecordSchedule::Entry& entry = entries[k];
    const std::span<double> misfit = misfits.row(k).first(width);
    if (all_forms) {
      for (int j = 0; j < width; ++j) misfit[j] = forms_(entry.form, j);
    } else {
      multiply(lags, Op::transposed, model_.weights.row(entry.form), misfit);
    }
    for (int h = 0; h < model_.direct.cols() && model_.direct.rows() > 0; ++h) {
      const double scale = model_.scale.values().empty() ? 1 : model_.scale(knot, h);
      add_scaled(model_.direct(entry.form, h) * scale, states.row(value_rows_[h]), misfit);
    }
    for (int j = 0; j < data.cols; ++j) misfit[j] -= data(entry.row, j);
    if (offset > 0) misfit[data.cols + entry.sensor] -= offset;

    const auto [gain, carry] = std::pair(entry.gain, entry.carry);
    if (schedule_.series() == 0) {
      for (double& value : misfit) value *= gain;
      continue;
    }
    const std::span<double> last = states.row(first_series_ + entry.series);
    for (int j = 0; j < width; ++j)
      misfit[j] = gain * misfit[j] - carry * std::exchange(last[j], misfit[j]);
  }
}

Matrix RecordWalk::predict(View states, ConstView data, double offset) {
  Matrix misfits(readings(), states.cols);
  earlier_values_ = Matrix(static_cast<int>(value_rows_.size()), states.cols);
  forms_ = Matrix(model_.weights.rows(), states.cols);
  for (int knot = first_, row = 0; knot < first_ + count_; ++knot) {
    const int count = static_cast<int>(schedule_.at(knot).size());
    advance(knot, states, states.cols);
    read(knot, states, data, offset, misfits.view().row_range(row, count));
    row += count;
  }
  return misfits;
}

RecordWalk::Response RecordWalk::respond(const Matrix& start) {
  const int histories = static_cast<int>(value_rows_.size());
  const int columns = start.cols() + innovations();
  Response response{Matrix(state_size(), columns), Matrix(readings(), columns)};
  copy(start, response.states);
  earlier_values_ = Matrix(histories, columns);
  forms_ = Matrix(model_.weights.rows(), columns);
  int begun = start.cols();  // the later columns are still zero
  for (int knot = first_, row = 0; knot < first_ + count_; ++knot, begun += histories) {
    const int count = static_cast<int>(schedule_.at(knot).size());
    const View states = response.states.view().col_range(0, begun + histories);
    advance(knot, states, begun);
    read(knot, states, {}, 0, response.misfits.view().row_range(row, count));
    row += count;
  }
  return response;
}

}  // namespace eigenbayes::detail
