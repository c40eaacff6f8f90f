#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {

/// Where the entries of a sparse matrix lie, row by row.
struct Pattern {
  std::vector<std::int64_t> row_start{0};
  std::vector<int> columns;
  std::vector<std::uint8_t> twins;  ///< optional; see CsrView

  int rows() const { return static_cast<int>(row_start.size()) - 1; }
  std::int64_t entries() const { return row_start.back(); }
  std::span<const int> row(int i) const {
    return {columns.data() + row_start[i], columns.data() + row_start[i + 1]};
  }
  void end_row() { row_start.push_back(static_cast<std::int64_t>(columns.size())); }
  /// The nodes inside one edge, face or cell have the same neighbours, and products can share
  /// loads.
  void find_twins();
  CsrView with(std::span<const double> values) const {
    return {rows(), row_start.data(), columns.data(), values.data(),
            twins.empty() ? nullptr : twins.data()};
  }
};

// These two need a symmetric pattern with sorted rows.
Vector transposed_entries(const Pattern& pattern, std::span<const double> entries);
/// Up to rounding.
bool is_symmetric(const Pattern& pattern, std::span<const double> entries);

/// A list of linear forms, such as "the value at this point", on one rank's nodes.
struct SparseRows {
  Pattern pattern;
  Vector values;

  int rows() const { return pattern.rows(); }
  void add(int column, double value) {
    pattern.columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { pattern.end_row(); }
  void append(const SparseRows& more);

  /// y = A x, for a contiguous block of a width that block_width() gives.
  void apply(ConstView x, View y) const {
    kernels().sparse_product(pattern.with(values), x.data, y.data, x.cols);
  }
  Matrix operator*(const Matrix& x) const {
    Matrix y(rows(), x.cols());
    apply(x, y);
    return y;
  }
  Vector operator*(std::span<const double> x) const {
    Vector y(rows());
    apply(as_column(x), as_writable_column(y));
    return y;
  }
  double row_times(int row, std::span<const double> x) const {
    const std::int64_t first = pattern.row_start[row];
    return kernels().sparse_dot(pattern.columns.data() + first, values.data() + first,
                                static_cast<int>(pattern.row_start[row + 1] - first), x.data());
  }
  /// y = (one row of A) x, for a block as in apply().
  void apply_row(int row, ConstView x, View y) const {
    kernels().sparse_product(
        {1, &pattern.row_start[row], pattern.columns.data(), values.data(), nullptr}, x.data,
        y.data, x.cols);
  }
  /// Each column of x += its factor times a row
  void add_row(int row, std::span<const double> factors, View x) const {
    if (x.stride == 1) return add_row(row, factors[0], x.values());
    for (std::int64_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k) {
      double* const target = &x(pattern.columns[k], 0);
      for (std::size_t j = 0; j < factors.size(); ++j) target[j] += values[k] * factors[j];
    }
  }
  /// x += factor times a row
  void add_row(int row, double factor, std::span<double> x) const {
    for (std::int64_t k = pattern.row_start[row]; k < pattern.row_start[row + 1]; ++k) {
      x[pattern.columns[k]] += factor * values[k];
    }
  }
  /// x += A' y
  void add_transposed(ConstView y, View x) const;
};

SparseRows transposed(const SparseRows& matrix, int columns);
/// left middle right, with sorted rows, where `right` has the transposed shape of `left`.
SparseRows triple_product(const SparseRows& left, CsrView middle, const SparseRows& right);

}  // namespace eigenbayes::detail
