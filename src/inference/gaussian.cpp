#include "inference/gaussian.hpp"

namespace eigenbayes::detail {

Vector CovarianceRoot::variances(ConstView rows) const {
  constexpr int batch = 1024;  // bounds the work space
  Vector result(rows.rows);
  factor.for_each_panel(
      [&](int /*first*/, ConstView panel) {
        Matrix work(std::min(batch, rows.rows), panel.rows);
        for (int first = 0; first < rows.rows; first += batch) {
          const ConstView part = rows.row_range(first, std::min(batch, rows.rows - first));
          const View inside = work.view().row_range(0, part.rows);
          if (is_triangular && !factor.is_spread()) {
            copy(part, inside);
            multiply_by_lower_transposed(inside, factor.local());
          } else {
            multiply(part.col_range(0, panel.cols), Op::plain, panel, Op::transposed, inside);
          }
          add_scaled(1, row_squares(inside), std::span(result).subspan(first));
        }
      },
      is_triangular);
  return result;
}

}  // namespace eigenbayes::detail
