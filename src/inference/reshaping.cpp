#include "inference/reshaping.hpp"

#include "linalg/lanes.hpp"

namespace eigenbayes::detail {

Matrix Reshaping::of_rows(ConstView rows, Op op, Power power) const {
  constexpr int rows_at_once = 4 * lanes;
  Matrix result(rows.rows, rows.cols);
  for (int first = 0; first < rows.rows; first += rows_at_once) {
    const int count = std::min(rows_at_once, rows.rows - first);
    Matrix block(rows.cols, block_width(count));
    transpose(rows.row_range(first, count), block);
    power == Power::one ? apply(block, op) : solve(block, op);
    transpose(block.view().col_range(0, count), result.view().row_range(first, count));
  }
  return result;
}

}  // namespace eigenbayes::detail
