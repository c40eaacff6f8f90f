#pragma once

#include <span>
#include <vector>

#include "inference/record_model.hpp"

namespace eigenbayes::detail {

/// A record's readings in the order of time, with what whitens their noise.
class RecordSchedule {
 public:
  /// The white noise is gain times this reading's error less carry times the last error of its
  /// series.
  struct Entry {
    int row, form;
    int sensor;  ///< among those that are read
    int series;
    double gain, carry;
  };

  explicit RecordSchedule(const RecordModel& model);

  int size() const { return static_cast<int>(entries_.size()); }
  /// The readings at `count` knots.
  std::span<const Entry> at(int knot, int count = 1) const {
    return std::span(entries_).subspan(starts_[knot], starts_[knot + count] - starts_[knot]);
  }
  /// Whether two knots have the same forms and noise.
  bool alike(int knot, int other) const;

  int sensors() const { return sensors_; }
  /// The series of correlated noise, whose last errors must be remembered.
  int series() const { return series_; }
  /// How many knots to take at once: a multiple of the readings' period, if they have a short one.
  int block_length() const { return block_length_; }
  /// log det(2 pi times the noise's covariance)
  double log_determinant() const { return log_determinant_; }

 private:
  void number_sensors();
  void number_series();
  void whiten(const RecordModel& model);
  void choose_block_length();

  std::vector<int> starts_;
  std::vector<Entry> entries_;
  int sensors_ = 0;
  int series_ = 0;
  int block_length_ = 0;
  double log_determinant_ = 0;
};

}  // namespace eigenbayes::detail
