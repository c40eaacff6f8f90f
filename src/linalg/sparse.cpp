#include "linalg/sparse.hpp"

namespace eigenbayes::detail {

void Pattern::find_twins() {
  twins.assign(rows(), 1);
  for (int i = rows() - 2; i >= 0; --i) {
    if (std::equal(row(i).begin(), row(i).end(), row(i + 1).begin(), row(i + 1).end())) {
      twins[i] = static_cast<std::uint8_t>(std::min(twins[i + 1] + 1, most_twins));
    }
  }
}

void SparseRows::append(const SparseRows& more) {
  for (int i = 0; i < more.rows(); ++i) {
    for (std::int64_t k = more.pattern.row_start[i]; k < more.pattern.row_start[i + 1]; ++k)
      add(more.pattern.columns[k], more.values[k]);
    end_row();
  }
}

void SparseRows::add_transposed(ConstView y, View x) const {
  for (int i = 0; i < rows(); ++i) add_row(i, y.row(i), x);
}

}  // namespace eigenbayes::detail
