#pragma once

#include "problem/data_options.hpp"

namespace eigenbayes::detail {

/// Adds the time, under any of its usual names, as the request's next column. The date follows it.
void request_time(TableRequest& request, bool is_required, const std::optional<ColumnLabel>& time,
                  const std::optional<ColumnLabel>& date = {});

/// Turns the times of tables into the model's t.
class Clock {
 public:
  /// Its t = 0 is data.start, or else the table's earliest timestamp, or else 0.
  Clock(const Table& table, const DataOptions& data);

  /// Each row's t, or NaN. Numbers count from t = 0 if the clock's own table has timestamps.
  Vector times(const Table& table) const;
  /// "t = 0 is 2026-03-31 23:59:30"; empty if times are taken as they stand.
  std::string describe() const;

 private:
  std::string file_;
  std::optional<Moment> reference_;
  double scale_;      ///< on times that are numbers
  double shift_ = 0;  ///< t = 0 is this long after the reference, or else this number
};

/// Refuses a time that is before the one above it. With `groups`, rows are compared only within
/// one.
void refuse_backwards(const std::string& file, std::span<const double> times,
                      std::span<const int> lines, std::span<const int> groups = {});

}  // namespace eigenbayes::detail
