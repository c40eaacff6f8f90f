#pragma once

#include "core/tall_matrix.hpp"

namespace eigenbayes::detail {

/// Keeps the finished leading columns of a matrix across runs, with one number for each, such as
/// its eigenvalue. This base class keeps nothing. All calls are collective over the whole grid.
class ColumnStore {
 public:
  virtual ~ColumnStore() = default;

  /// Whether it keeps anything. If so, offer() answers a request to stop.
  virtual bool keeps() const { return false; }
  /// The number of columns of the matrix if all of them are stored, else 0.
  virtual int complete_columns() { return 0; }
  /// Reads the stored columns and returns how many there were.
  virtual int load(TallMatrix& /*matrix*/, std::span<double> /*labels*/) { return 0; }
  /// Forgets the stored columns, which do not fit the work now planned.
  virtual void discard() {}
  /// Says that the first `finished` columns are final. May throw Interrupted after saving them.
  virtual void offer(const TallMatrix& /*matrix*/, std::span<const double> /*labels*/,
                     int /*finished*/) {}
  /// Saves the columns up to `finished` now.
  virtual void save(const TallMatrix& /*matrix*/, std::span<const double> /*labels*/,
                    int /*finished*/) {}
  /// The largest error of the columns that are stored.
  virtual double stored_error() const { return 0; }
};

}  // namespace eigenbayes::detail
