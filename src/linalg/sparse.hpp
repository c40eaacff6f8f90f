#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "linalg/dense.hpp"
#include "linalg/lanes.hpp"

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
  /// y = A x for the matrix with these entries, and a contiguous block of a width that
  /// block_width() gives.
  void multiply(std::span<const double> values, ConstView x, View y) const;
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
  void apply(ConstView x, View y) const;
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
  /// Some of the rows.
  CsrView view(int first, int count) const {
    return {count, &pattern.row_start[first], pattern.columns.data(), values.data(), nullptr};
  }
  /// Each column of x += its factor times a row
  void add_row(int row, std::span<const double> factors, View x) const;
  /// x += A' y
  void add_transposed(ConstView y, View x) const;
};

SparseRows transposed(const SparseRows& matrix, int columns);
/// left middle right, with sorted rows, where `right` has the transposed shape of `left`.
SparseRows triple_product(const SparseRows& left, CsrView middle, const SparseRows& right);

}  // namespace eigenbayes::detail
