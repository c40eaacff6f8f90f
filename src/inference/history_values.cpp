#include "inference/history_values.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

void HistoryValues::apply(ConstView z, View values) const {
  Matrix all(process_->size(), z.cols);
  process_->apply(z.row_range(first_, all.rows()), all);
  for (int k = 0; k < size(); ++k) std::ranges::copy(all.row(knots_[k]), values.row(k).begin());
}

void HistoryValues::apply_transposed(ConstView weights, View z) const {
  set_zero(z);
  const View own = z.row_range(first_, process_->size());
  for (int k = 0; k < size(); ++k) add_scaled(1, weights.row(k), own.row(knots_[k]));
  process_->apply_transposed(own, own);
}

double HistoryValues::cost() const {
  const double order = process_->order();
  return process_->size() * order * (order + 1) + size();
}

}  // namespace eigenbayes::detail
