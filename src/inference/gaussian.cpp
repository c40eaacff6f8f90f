#include "inference/gaussian.hpp"

namespace eigenbayes::detail {

Vector CovarianceRoot::variances(ConstView rows) const {
  constexpr int batch = 2048;  // bounds the work space
  Vector result(rows.rows);
  Matrix work(std::min(batch, rows.rows), factor.rows());
  for (int first = 0; first < rows.rows; first += batch) {
    const ConstView part = rows.row_range(first, std::min(batch, rows.rows - first));
    const View inside = work.view().row_range(0, part.rows);
    if (is_triangular) {
      copy(part, inside);
      multiply_by_lower_transposed(inside, factor);
    } else {
      multiply(part, Op::plain, factor, Op::transposed, inside);
    }
    std::ranges::copy(row_squares(inside), result.begin() + first);
  }
  return result;
}

}  // namespace eigenbayes::detail
