#pragma once

#include <memory>

#include "inference/record_block.hpp"

namespace eigenbayes::detail {

/// A square-root Kalman filter's pass over a record, a block at a time.
///
/// The static coordinates a, which end with the sensors' offsets, stay out of its state. Their
/// responses go through it as further data, and leave the residuals E where the data leave e. The
/// posterior of a is then that of the least squares |a|^2 + |e - E a|^2.
class RecordFilter {
 public:
  /// `model` and `data` must outlive it. Without `smooth`, the blocks have no to_unknowns().
  RecordFilter(const RecordModel& model, std::span<const double> data, bool smooth);
  RecordFilter(const RecordFilter&) = delete;
  RecordFilter& operator=(const RecordFilter&) = delete;

  /// The size of z.
  int dimension() const { return dimension_; }

  /// Takes in the next block, if there is one.
  bool next();
  const RecordWalk& walk() const { return walk_; }
  const RecordBlock& block() const { return *block_; }
  /// Whether block() is the one before.
  bool repeats() const { return repeats_; }
  /// The root of the state's covariance before the block.
  const Matrix& start() const { return start_; }
  /// The mean of the block's v for the data, and for the response to each of a.
  const Matrix& data_coordinates() const { return of_data_.coordinates; }
  const Matrix& static_coordinates() const { return of_statics_.coordinates; }

  // Given the readings so far, R a is normal with the mean b and unit covariance.
  /// R, an upper triangle.
  const Matrix& static_precision_root() const { return upper_; }
  /// b, a column.
  const Matrix& static_data() const { return top_; }
  /// After the last block. It throws a ComputeError unless that is finite.
  double log_evidence() const;

 private:
  /// For some columns of data.
  struct Means {
    Matrix states, coordinates;
  };
  Matrix update(Means& means, ConstView data, double offset);

  const RecordModel& model_;
  std::span<const double> data_;
  bool smooth_;
  int dimension_;
  RecordSchedule schedule_;
  RecordWalk walk_;

  std::unique_ptr<RecordBlock> block_;
  bool repeats_ = false;
  Matrix start_;
  Means of_data_, of_statics_;
  Matrix upper_, top_;
  double log_determinant_;
  double chi_squared_ = 0;
};

}  // namespace eigenbayes::detail
