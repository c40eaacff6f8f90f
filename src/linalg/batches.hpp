#pragma once

#include "core/matrix.hpp"
#include "linalg/lanes.hpp"

// For kernels that take only blocks that are `batch_width` wide.
namespace eigenbayes::detail {

/// A block's columns from `first` on as such a batch, in which its last column fills any further
/// ones. It lies in `space` unless the block is a batch already.
inline ConstView batch_from(ConstView block, int first, Vector& space) {
  if (block.cols == batch_width && block.stride == batch_width) return block;
  const View batch = reshaped(space, block.rows, batch_width);
  for (int i = 0; i < block.rows; ++i) {
    for (int c = 0; c < batch_width; ++c)
      batch(i, c) = block(i, std::min(first + c, block.cols - 1));
  }
  return batch;
}

/// Calls `fill(first, batch)` for each batch of a result's columns, and keeps those that it has.
template <class Fill>
void fill_by_batches(View result, Vector& space, const Fill& fill) {
  if (result.cols == batch_width && result.stride == batch_width) return fill(0, result);
  const View batch = reshaped(space, result.rows, batch_width);
  for (int first = 0; first < result.cols; first += batch_width) {
    fill(first, batch);
    const int count = std::min(batch_width, result.cols - first);
    for (int i = 0; i < result.rows; ++i) {
      for (int c = 0; c < count; ++c) result(i, first + c) = batch(i, c);
    }
  }
}

}  // namespace eigenbayes::detail
