#include "core/matrix.hpp"

#include <sys/mman.h>

#include <memory>
#include <new>

namespace eigenbayes::detail {

namespace {

constexpr std::size_t cache_line = 64;  // and the widest vector register
constexpr std::size_t huge_page = std::size_t{2} << 20;

}  // namespace

void prefer_huge_pages(void* data, std::size_t bytes) {
  if (std::align(huge_page, huge_page, data, bytes) != nullptr)
    madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

void* allocate_aligned(std::size_t bytes) {
  const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  const std::size_t rounded = (bytes / alignment + 1) * alignment;
  void* data = std::aligned_alloc(alignment, rounded);
  if (data == nullptr) throw std::bad_alloc();
  prefer_huge_pages(data, rounded);
  return data;
}

Matrix Matrix::identity(int size) {
  Matrix result(size, size);
  for (int i = 0; i < size; ++i) result(i, i) = 1;
  return result;
}

Vector Matrix::column(int j) const {
  Vector result(rows_);
  for (int i = 0; i < rows_; ++i) result[i] = (*this)(i, j);
  return result;
}

void Matrix::set_column(int j, std::span<const double> values) {
  for (int i = 0; i < rows_; ++i) (*this)(i, j) = values[i];
}

Matrix select_rows(ConstView matrix, std::span<const int> rows) {
  Matrix result(static_cast<int>(rows.size()), matrix.cols);
  for (int i = 0; i < result.rows(); ++i)
    std::ranges::copy(matrix.row(rows[i]), result.row(i).begin());
  return result;
}

void transpose(ConstView from, View to) {
  constexpr int tile = 32;  // one of each matrix fits the first-level cache
  for (int i0 = 0; i0 < from.rows; i0 += tile) {
    for (int j0 = 0; j0 < from.cols; j0 += tile) {
      const int i1 = std::min(i0 + tile, from.rows);
      const int j1 = std::min(j0 + tile, from.cols);
      for (int j = j0; j < j1; ++j) {
        for (int i = i0; i < i1; ++i) to(j, i) = from(i, j);
      }
    }
  }
}

Matrix transposed(ConstView matrix) {
  Matrix result(matrix.cols, matrix.rows);
  transpose(matrix, result);
  return result;
}

}  // namespace eigenbayes::detail
