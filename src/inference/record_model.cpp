#include "inference/record_model.hpp"

#include <cmath>

#include "core/error.hpp"

namespace eigenbayes::detail {

namespace {

void require(bool condition, const char* need) {
  if (!condition) refuse("A record of readings needs {}.", need);
}

bool within(int index, int count) { return index >= 0 && index < count; }

bool empty_or_shaped(ConstView matrix, int rows, int cols) {
  return matrix.values().empty() || (matrix.rows == rows && matrix.cols == cols);
}

}  // namespace

int checked_dimension(const RecordModel& model) {
  const int histories = static_cast<int>(model.histories.size());
  require(histories > 0, "a history");
  for (const RecordModel::History& history : model.histories) {
    require(history.process && history.process->knots() == model.knots(),
            "all histories on the same knots");
  }
  const int knots = static_cast<int>(model.knots().size());
  const int forms = model.weights.rows();
  require(model.weights.cols() == std::ssize(model.driven_by), "a column of weights for each lag");
  require(model.driven_by.empty() || model.step, "the steps of its lags");
  require(model.initial.empty() || model.initial.size() == model.driven_by.size(),
          "an initial value for each lag");
  for (const int history : model.driven_by)
    require(within(history, histories), "a history to drive each lag");
  require(empty_or_shaped(model.direct, forms, histories),
          "a direct weight for each form and history");
  require(empty_or_shaped(model.scale, knots, histories), "a scale for each knot and history");
  require(model.statics.cols == 0 || model.statics.rows == std::ssize(model.readings),
          "a row of static responses for each reading");
  require(model.correlation_time >= 0 && std::isfinite(model.correlation_time),
          "a finite correlation time that is not negative");
  require(model.offset >= 0 && std::isfinite(model.offset), "a finite offset that is not negative");
  for (const RecordModel::Reading& reading : model.readings) {
    require(within(reading.knot, knots) && within(reading.form, forms) && reading.sensor >= 0,
            "a knot, a form and a sensor for each reading");
    require(reading.sigma > 0 && std::isfinite(reading.sigma), "a positive, finite sigma");
  }

  std::vector<std::pair<int, int>> ranges;
  if (model.statics.cols > 0) ranges.emplace_back(model.first_static, model.statics.cols);
  for (const RecordModel::History& history : model.histories)
    ranges.emplace_back(history.first, knots);
  std::ranges::sort(ranges);
  int end = 0;
  for (const auto& [first, count] : ranges) {
    require(first >= end, "ranges of coordinates that do not overlap");
    end = first + count;
  }
  require(model.dimension == 0 || model.dimension >= end, "a dimension that holds its coordinates");
  return std::max(model.dimension, end);
}

}  // namespace eigenbayes::detail
