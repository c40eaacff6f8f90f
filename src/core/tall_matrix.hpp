#pragma once

#include <cstdint>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A matrix with many rows, such as the basis or G, that no rank or group holds whole.
///
/// Each space rank is responsible for `group_rows` rows, and they are divided once more over the
/// ensemble. Solvers need whole columns, so each group can fetch or deliver a few at a time.
class TallMatrix {
 public:
  TallMatrix() = default;
  TallMatrix(const ProcessGrid& grid, int group_rows, int cols);

  int cols() const { return local_.cols(); }
  /// Which of the space rank's rows this rank keeps.
  Range share() const { return ensemble_.share(group_rows_); }
  Matrix& local() { return local_; }
  const Matrix& local() const { return local_; }
  /// This rank's first row and the number of rows, counted over all ranks.
  std::int64_t first_global_row() const { return first_global_row_; }
  std::int64_t global_rows() const { return global_rows_; }

  /// Copies the columns `wanted`, which differ between groups and may be none, into the top left
  /// of `into`. Collective over the ensemble.
  void fetch_columns(Range wanted, View into) const;
  /// The reverse of fetch_columns().
  void deliver_columns(Range offered, ConstView from);

 private:
  struct Exchange;
  Exchange plan(Range mine) const;

  Comm ensemble_;
  int group_rows_ = 0;
  std::int64_t first_global_row_ = 0;
  std::int64_t global_rows_ = 0;
  Matrix local_;
};

}  // namespace eigenbayes::detail
