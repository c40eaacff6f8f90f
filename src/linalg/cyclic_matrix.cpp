#include "linalg/cyclic_matrix.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// Rows in a panel, and the most in a block: enough for BLAS to run at speed.
constexpr int panel_rows = 128;
constexpr int largest_block = 64;
/// A matrix of this size has a block for every rank.
constexpr int least_size = 512;

std::vector<int> cyclic_share(int size, int block, int place, int places) {
  std::vector<int> mine;
  for (int i = 0; i < size; ++i) {
    if (i / block % places == place) mine.push_back(i);
  }
  return mine;
}

/// How many of the indices are below this one.
int count_below(const std::vector<int>& indices, int end) {
  return static_cast<int>(std::ranges::lower_bound(indices, end) - indices.begin());
}

Matrix columns_of(ConstView rows, const std::vector<int>& columns) {
  Matrix chosen(rows.rows, static_cast<int>(columns.size()));
  for (int i = 0; i < chosen.rows(); ++i) {
    for (int j = 0; j < chosen.cols(); ++j) chosen(i, j) = rows(i, columns[j]);
  }
  return chosen;
}

Vector entries_of(std::span<const double> values, const std::vector<int>& indices) {
  const Matrix chosen = columns_of(as_row(values), indices);
  return {chosen.values().begin(), chosen.values().end()};
}

}  // namespace

CyclicMatrix::CyclicMatrix(Matrix whole)
    : rows_(whole.rows()), cols_(whole.cols()), local_(std::move(whole)) {}

CyclicMatrix::CyclicMatrix(const Comm& comm, int rows, int cols)
    : comm_(comm), rows_(rows), cols_(cols) {
  if (!is_spread()) {
    local_ = Matrix(rows, cols);
    return;
  }
  const auto [down, across] = grid();
  my_rows_ = cyclic_share(rows, block(), comm.rank() / across, down);
  my_cols_ = cyclic_share(cols, block(), comm.rank() % across, across);
  local_ = Matrix(static_cast<int>(my_rows_.size()), static_cast<int>(my_cols_.size()));
}

std::array<int, 2> CyclicMatrix::grid() const {
  auto across = static_cast<int>(std::sqrt(comm_.size()));
  while (comm_.size() % across != 0) --across;
  return {comm_.size() / across, across};
}

int CyclicMatrix::block() const { return std::clamp(least_size / grid()[0], 1, largest_block); }

void CyclicMatrix::for_each_panel(const std::function<void(int, ConstView)>& visit,
                                  bool is_lower) const {
  if (!is_spread()) return visit(0, local_);
  for (int first = 0; first < rows_; first += panel_rows) {
    const int end = std::min(first + panel_rows, rows_);
    Matrix panel(end - first, is_lower ? end : cols_);
    const int columns = count_below(my_cols_, panel.cols());
    for (int i = count_below(my_rows_, first); i < count_below(my_rows_, end); ++i) {
      for (int j = 0; j < columns; ++j) panel(my_rows_[i] - first, my_cols_[j]) = local_(i, j);
    }
    comm_.sum_in_place(panel.values());
    visit(first, panel);
  }
}

void CyclicMatrix::add_rows(int first, Matrix& rows) {
  if (!is_spread()) {
    for (int i = 0; i < rows.rows(); ++i) add_scaled(1, rows.row(i), local_.row(first + i));
    return;
  }
  comm_.sum_in_place(rows.values());
  const int columns = count_below(my_cols_, rows.cols());
  for (int i = count_below(my_rows_, first); i < count_below(my_rows_, first + rows.rows()); ++i) {
    for (int j = 0; j < columns; ++j) local_(i, j) += rows(my_rows_[i] - first, my_cols_[j]);
  }
}

void CyclicMatrix::add_rows(std::span<const int> positions, ConstView rows) {
  for (int first = 0; first < rows_; first += panel_rows) {
    Matrix panel(std::min(panel_rows, rows_ - first), cols_);
    for (int i = 0; i < rows.rows; ++i) {
      if (const int at = positions[i] - first; at >= 0 && at < panel.rows())
        std::ranges::copy(rows.row(i), panel.row(at).begin());
    }
    add_rows(first, panel);
  }
}

void CyclicMatrix::add_gram(ConstView rows) {
  if (!is_spread()) return add_lower_gram(rows, local_);
  for (int first = 0; first < rows_; first += panel_rows) {
    const int end = std::min(first + panel_rows, rows_);
    Matrix panel =
        product(rows.col_range(first, end - first), rows.col_range(0, end), Op::transposed);
    add_rows(first, panel);
  }
}

void CyclicMatrix::add_shared_gram(ConstView rows, double factor) {
  if (is_spread()) {
    multiply(columns_of(rows, my_rows_), Op::transposed, columns_of(rows, my_cols_), Op::plain,
             local_, factor, 1);
    return;
  }
  add_lower_gram(rows, local_, factor);
  mirror_lower(local_);
}

void CyclicMatrix::multiply_own(ConstView rows, Op op, View target, double alpha,
                                double beta) const {
  for_each_panel([&](int first, ConstView panel) {
    if (op == Op::transposed) {
      multiply(rows, Op::plain, panel, op, target.col_range(first, panel.rows), alpha, beta);
    } else {
      multiply(rows.col_range(first, panel.rows), Op::plain, panel, op, target, alpha,
               first == 0 ? beta : 1);
    }
  });
}

Matrix CyclicMatrix::shared_product(ConstView rows, Op op) const {
  if (!is_spread()) return product(rows, local_, Op::plain, op);
  const auto& [inner, outer] =
      op == Op::plain ? std::tie(my_rows_, my_cols_) : std::tie(my_cols_, my_rows_);
  const Matrix part = product(columns_of(rows, inner), local_, Op::plain, op);
  Matrix sum(rows.rows, op == Op::plain ? cols_ : rows_);
  for (int i = 0; i < part.rows(); ++i) {
    for (int j = 0; j < part.cols(); ++j) sum(i, outer[j]) = part(i, j);
  }
  comm_.sum_in_place(sum.values());
  return sum;
}

Vector CyclicMatrix::times(std::span<const double> x, Op op) const {
  if (!is_spread()) return product(local_, x, op);
  const Matrix row = shared_product(as_row(x), op == Op::plain ? Op::transposed : Op::plain);
  return {row.values().begin(), row.values().end()};
}

/// With the entry's index, and its row and column among this rank's.
template <class Visit>
void CyclicMatrix::for_each_on_diagonal(const Visit& visit) const {
  for (int i = 0; i < local_.rows(); ++i) {
    const int index = is_spread() ? my_rows_[i] : i;
    const int j = is_spread() ? count_below(my_cols_, index) : i;
    if (j < local_.cols() && (!is_spread() || my_cols_[j] == index)) visit(index, i, j);
  }
}

Vector CyclicMatrix::diagonal() const {
  Vector values(rows_);
  for_each_on_diagonal([&](int index, int i, int j) { values[index] = local_(i, j); });
  comm_.sum_in_place(values);
  return values;
}

void CyclicMatrix::add_to_diagonal(std::span<const double> values) {
  for_each_on_diagonal([&](int index, int i, int j) { local_(i, j) += values[index]; });
}

void CyclicMatrix::scale_rows(std::span<const double> factors) {
  detail::scale_rows(
      local_, is_spread() ? std::span<const double>(entries_of(factors, my_rows_)) : factors);
}

void CyclicMatrix::scale_columns(std::span<const double> factors) {
  detail::scale_columns(
      local_, is_spread() ? std::span<const double>(entries_of(factors, my_cols_)) : factors);
}

void CyclicMatrix::clear_upper_triangle() {
  for (int i = 0; i < local_.rows(); ++i)
    std::ranges::fill(
        local_.row(i).subspan(is_spread() ? count_below(my_cols_, my_rows_[i] + 1) : i + 1), 0.0);
}

}  // namespace eigenbayes::detail
