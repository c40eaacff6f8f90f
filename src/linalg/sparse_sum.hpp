#pragma once

#include "core/matrix.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {

/// A sum of sparse rows.
class SparseSum {
 public:
  explicit SparseSum(int length) : values_(length), is_used_(length) {}

  void add(int column, double value) {
    if (std::exchange(is_used_[column], 1) == 0) used_.push_back(column);
    values_[column] += value;
  }
  void add(double factor, CsrView matrix, int row) {
    for (std::int64_t k = matrix.row_start[row]; k < matrix.row_start[row + 1]; ++k)
      add(matrix.columns[k], factor * matrix.values[k]);
  }
  void sort() { std::ranges::sort(used_); }
  /// Visits its entries, and leaves it empty.
  template <class Visit>
  void drain(const Visit& visit) {
    for (const int column : used_) {
      visit(column, std::exchange(values_[column], 0));
      is_used_[column] = 0;
    }
    used_.clear();
  }

 private:
  Vector values_;
  std::vector<int> is_used_;
  std::vector<int> used_;
};

}  // namespace eigenbayes::detail
