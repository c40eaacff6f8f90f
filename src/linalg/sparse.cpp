#include "linalg/sparse.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/kernels.hpp"
#include "linalg/sparse_sum.hpp"

namespace eigenbayes::detail {

void Pattern::find_twins() {
  twins.assign(rows(), 1);
  for (int i = rows() - 2; i >= 0; --i) {
    if (std::equal(row(i).begin(), row(i).end(), row(i + 1).begin(), row(i + 1).end())) {
      twins[i] = static_cast<std::uint8_t>(std::min(twins[i + 1] + 1, most_twins));
    }
  }
}

void Pattern::multiply(std::span<const double> values, ConstView x, View y) const {
  kernels().sparse_product(with(values), x.data, y.data, x.cols);
}

void SparseRows::apply(ConstView x, View y) const { pattern.multiply(values, x, y); }

void SparseRows::add_row(int row, std::span<const double> factors, View x) const {
  kernels().add_transposed_product(view(row, 1), strided(as_row(factors)), strided(x));
}

void SparseRows::add_transposed(ConstView y, View x) const {
  kernels().add_transposed_product(view(0, rows()), strided(y), strided(x));
}

void SparseRows::append(const SparseRows& more) {
  for (int i = 0; i < more.rows(); ++i) {
    for (std::int64_t k = more.pattern.row_start[i]; k < more.pattern.row_start[i + 1]; ++k)
      add(more.pattern.columns[k], more.values[k]);
    end_row();
  }
}

// Row after row, the entries of one column come up in the order of the matching row.
Vector transposed_entries(const Pattern& pattern, std::span<const double> entries) {
  Vector result(entries.size());
  std::vector<std::int64_t> next = pattern.row_start;
  for (std::size_t k = 0; k < entries.size(); ++k) result[k] = entries[next[pattern.columns[k]]++];
  return result;
}

bool is_symmetric(const Pattern& pattern, std::span<const double> entries) {
  constexpr double rounding = 1e-9;
  std::vector<std::int64_t> next = pattern.row_start;
  double size = 0;
  double gap = 0;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    size = std::max(size, std::abs(entries[k]));
    gap = std::max(gap, std::abs(entries[k] - entries[next[pattern.columns[k]]++]));
  }
  return !(gap > rounding * size);
}

SparseRows transposed(const SparseRows& matrix, int columns) {
  const Pattern& from = matrix.pattern;
  SparseRows result{{std::vector<std::int64_t>(columns + 1), from.columns}, matrix.values};
  std::vector<std::int64_t>& starts = result.pattern.row_start;
  for (const int column : from.columns) ++starts[column];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int i = from.rows() - 1; i >= 0; --i) {
    for (std::int64_t k = from.row_start[i]; k < from.row_start[i + 1]; ++k) {
      const std::int64_t place = --starts[from.columns[k]];
      result.pattern.columns[place] = i;
      result.values[place] = matrix.values[k];
    }
  }
  return result;
}

SparseRows triple_product(const SparseRows& left, CsrView middle, const SparseRows& right) {
  SparseSum inner(middle.rows);
  SparseSum outer(left.rows());
  SparseRows result;
  for (int i = 0; i < left.rows(); ++i) {
    for (std::int64_t k = left.pattern.row_start[i]; k < left.pattern.row_start[i + 1]; ++k)
      inner.add(left.values[k], middle, left.pattern.columns[k]);
    inner.drain(
        [&](int j, double value) { outer.add(value, right.pattern.with(right.values), j); });
    outer.sort();
    outer.drain([&](int j, double value) { result.add(j, value); });
    result.end_row();
  }
  return result;
}

}  // namespace eigenbayes::detail
