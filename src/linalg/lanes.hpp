#pragma once

#include <cstdint>

// The shapes of blocks of vectors, and of the matrices that the kernels apply to them.
namespace eigenbayes::detail {

/// Columns in a panel of a factor. Blocks of vectors are this wide, or a multiple of it.
constexpr int lanes = 8;
/// Chains that are evaluated side by side, as the columns of a narrower block. There are four
/// chains by default, and more lanes would idle.
constexpr int batch_width = 4;

/// The narrowest multiple of `lanes` that holds `columns` vectors.
constexpr int padded_width(int columns) { return (columns + lanes - 1) / lanes * lanes; }
/// The narrowest block that does.
constexpr int block_width(int columns) { return columns == 1 ? 1 : padded_width(columns); }

/// A row-major block, of any width.
template <class T>
struct Strided {
  T* data;
  int rows;
  int cols;
  std::int64_t stride;
};

struct CsrView {
  int rows;
  const std::int64_t* row_start;
  const int* columns;
  const double* values;
  /// If not null: how many rows from each on, up to `most_twins`, have the same columns.
  const std::uint8_t* twins;
};
constexpr int most_twins = 4;

}  // namespace eigenbayes::detail
