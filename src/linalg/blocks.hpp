#pragma once

#include "core/matrix.hpp"
#include "linalg/kernels.hpp"

// Products of contiguous blocks that are `lanes` wide. BLAS spends most of its time packing these.
namespace eigenbayes::detail {

/// a'b over the first `rows` rows.
inline Matrix block_inner_products(const Matrix& a, const Matrix& b, int rows) {
  Matrix result(lanes, lanes);
  kernels().block_inner_products(a.data(), b.data(), rows, result.data());
  return result;
}

/// block = block small
inline void transform_block(Matrix& block, const Matrix& small) {
  kernels().block_product(block.data(), small.data(), block.rows(), 1, 0, block.data());
}

/// target -= block small
inline void subtract_block_product(const Matrix& block, const Matrix& small, Matrix& target) {
  kernels().block_product(block.data(), small.data(), block.rows(), -1, 1, target.data());
}

}  // namespace eigenbayes::detail
