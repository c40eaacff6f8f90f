#include "inference/quantity.hpp"

#include "linalg/kernels.hpp"

namespace eigenbayes::detail {

Matrix Quantity::at(ConstView z) const {
  Matrix values(z.rows, entries.size());
  if (affine && z.rows > 0) {
    Matrix block(z.cols, block_width(z.rows));
    Matrix results(entries.size(), block.cols());
    transpose(z, block);
    affine->evaluate(block, results);
    transpose(results.view().col_range(0, z.rows), values);
  } else {
    for (int k = 0; k < z.rows; ++k) function(z.row(k), values.row(k));
  }
  apply_link(values.values());
  return values;
}

}  // namespace eigenbayes::detail
