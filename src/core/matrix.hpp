#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace eigenbayes::detail {

using Vector = std::vector<double>;

/// Memory aligned for vector loads. Large requests ask for huge pages, which cuts the cost of
/// page faults and of the scattered row accesses in sparse solves.
void* allocate_aligned(std::size_t bytes);

/// Advises the kernel so, for the whole huge pages that lie inside this memory.
void prefer_huge_pages(void* data, std::size_t bytes);

/// It hands out a given piece of memory, if it has one. A copy of its container gets its own.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  AlignedAllocator() = default;
  explicit AlignedAllocator(std::shared_ptr<T> memory) : given(std::move(memory)) {}
  template <class U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
  AlignedAllocator select_on_container_copy_construction() const { return {}; }

  T* allocate(std::size_t count) {
    return given ? given.get() : static_cast<T*>(allocate_aligned(count * sizeof(T)));
  }
  void deallocate(T* data, std::size_t /*count*/) {
    if (!given) std::free(data);
  }
  bool operator==(const AlignedAllocator&) const = default;

  std::shared_ptr<T> given;
};
using AlignedVector = std::vector<double, AlignedAllocator<double>>;

/// A rectangle of a row-major matrix that someone else owns.
template <class T>
struct MatrixView {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;
  int stride = 0;

  T& operator()(int i, int j) const { return data[std::ptrdiff_t{i} * stride + j]; }
  std::span<T> row(int i) const { return {data + std::ptrdiff_t{i} * stride, std::size_t(cols)}; }
  /// All entries, if the rows are contiguous.
  std::span<T> values() const { return {data, std::size_t(rows) * cols}; }
  MatrixView row_range(int first, int count) const {
    return {data + std::ptrdiff_t{first} * stride, count, cols, stride};
  }
  MatrixView col_range(int first, int count) const { return {data + first, rows, count, stride}; }
  // NOLINTNEXTLINE(google-explicit-constructor): converts as T* does to const T*.
  operator MatrixView<const T>() const { return {data, rows, cols, stride}; }
};
using View = MatrixView<double>;
using ConstView = MatrixView<const double>;

inline ConstView as_column(std::span<const double> values) {
  return {values.data(), static_cast<int>(values.size()), 1, 1};
}
inline ConstView as_row(std::span<const double> values) {
  return {values.data(), 1, static_cast<int>(values.size()), static_cast<int>(values.size())};
}
inline View as_writable_column(std::span<double> values) {
  return {values.data(), static_cast<int>(values.size()), 1, 1};
}

inline View as_writable_row(std::span<double> values) {
  return {values.data(), 1, static_cast<int>(values.size()), static_cast<int>(values.size())};
}

/// A contiguous block in a vector that grows as needed, and is not cleared.
inline View reshaped(Vector& space, int rows, int cols) {
  space.resize(std::max(space.size(), static_cast<std::size_t>(rows) * cols));
  return {space.data(), rows, cols, cols};
}
inline void set_zero(View matrix) {
  if (matrix.stride == matrix.cols) {
    std::ranges::fill(matrix.values(), 0.0);
    return;
  }
  for (int i = 0; i < matrix.rows; ++i) std::fill_n(matrix.row(i).data(), matrix.cols, 0.0);
}

/// Rows of the identity matrix, from row `first` on.
inline void set_unit_rows(int first, View rows) {
  set_zero(rows);
  for (int i = 0; i < rows.rows; ++i) rows(i, first + i) = 1;
}

inline void scale_rows(View matrix, std::span<const double> factors) {
  if (matrix.stride == 1) {
    for (int i = 0; i < matrix.rows; ++i) matrix.data[i] *= factors[i];
    return;
  }
  for (int i = 0; i < matrix.rows; ++i) {
    for (double& value : matrix.row(i)) value *= factors[i];
  }
}

inline void scale_columns(View matrix, std::span<const double> factors) {
  for (int i = 0; i < matrix.rows; ++i) {
    for (int j = 0; j < matrix.cols; ++j) matrix(i, j) *= factors[j];
  }
}

/// Adds `factor` times a vector to every column.
inline void add_to_columns(std::span<const double> column, View matrix, double factor = 1) {
  if (matrix.stride == 1) {
    for (int i = 0; i < matrix.rows; ++i) matrix.data[i] += factor * column[i];
    return;
  }
  for (int i = 0; i < matrix.rows; ++i) {
    for (double& value : matrix.row(i)) value += factor * column[i];
  }
}

inline void copy(ConstView from, View to) {
  for (int i = 0; i < from.rows; ++i) std::copy_n(from.row(i).data(), from.cols, to.row(i).data());
}

/// A dense row-major matrix, zero when created. A block of vectors has one row for each node.
class Matrix {
 public:
  Matrix() = default;
  Matrix(int rows, int cols, const AlignedAllocator<double>& memory = {})
      : rows_(rows), cols_(cols), values_(std::size_t(rows) * cols, memory) {}
  explicit Matrix(ConstView from) : Matrix(from.rows, from.cols) { copy(from, view()); }
  static Matrix identity(int size);

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }
  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }

  double& operator()(int i, int j) { return values_[std::size_t(i) * cols_ + j]; }
  double operator()(int i, int j) const { return values_[std::size_t(i) * cols_ + j]; }
  std::span<double> row(int i) { return view().row(i); }
  std::span<const double> row(int i) const { return view().row(i); }
  Vector column(int j) const;
  void set_column(int j, std::span<const double> values);
  void set_zero() { std::fill(values_.begin(), values_.end(), 0.0); }

  View view() { return {data(), rows_, cols_, cols_}; }
  ConstView view() const { return {data(), rows_, cols_, cols_}; }
  operator View() { return view(); }             // NOLINT(google-explicit-constructor)
  operator ConstView() const { return view(); }  // NOLINT(google-explicit-constructor)

 private:
  int rows_ = 0;
  int cols_ = 0;
  AlignedVector values_;
};

Matrix select_rows(ConstView matrix, std::span<const int> rows);

/// Writes the transpose of `from` into `to`.
void transpose(ConstView from, View to);
Matrix transposed(ConstView matrix);

}  // namespace eigenbayes::detail
