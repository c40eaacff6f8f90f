#include "inference/row_compression.hpp"

#include <cmath>

namespace eigenbayes::detail {

namespace {

void reflect(const double* v, View block, Vector& products) {
  if (block.cols == 1) {
    double sum = 0;
    for (int i = 0; i < block.rows; ++i) sum += v[i] * block(i, 0);
    for (int i = 0; i < block.rows; ++i) block(i, 0) -= v[i] * sum;
    return;
  }
  products.assign(block.cols, 0.0);
  for (int i = 0; i < block.rows; ++i) {
    const double entry = v[i];
    for (int j = 0; j < block.cols; ++j) products[j] += entry * block(i, j);
  }
  for (int i = 0; i < block.rows; ++i) {
    const double entry = v[i];
    for (int j = 0; j < block.cols; ++j) block(i, j) -= entry * products[j];
  }
}

void column_squares(ConstView block, Vector& squares) {
  squares.assign(block.cols, 0.0);
  for (int i = 0; i < block.rows; ++i) {
    for (int j = 0; j < block.cols; ++j) squares[j] += block(i, j) * block(i, j);
  }
}

/// The v with (I - v v') x = (|x|, 0, ..., 0).
void make_reflector(ConstView x, double* v) {
  double below = 0;
  for (int i = 1; i < x.rows; ++i) below += x(i, 0) * x(i, 0);
  const double first = x(0, 0);
  const double length = std::sqrt(first * first + below);
  const double head = first > 0 ? -below / (first + length) : first - length;
  if (head * head + below <= 1e-40 * length * length) return;
  const double scale = std::sqrt(2 / (head * head + below));
  v[0] = scale * head;
  for (int i = 1; i < x.rows; ++i) v[i] = scale * x(i, 0);
}

}  // namespace

RowCompression::RowCompression(ConstView a, double tolerance, Matrix& factor) {
  constexpr double least_square = 1e-250;  // below which a row is zero, or squares underflow
  Matrix work = transposed(a);
  Vector lengths, left, products;
  column_squares(work, lengths);
  Vector weights(a.rows);
  for (int j = 0; j < a.rows; ++j) weights[j] = lengths[j] > least_square ? 1 / lengths[j] : 0;

  Matrix reflectors(std::min(a.rows, a.cols), a.cols);
  int rank = 0;
  for (; rank < reflectors.rows(); ++rank) {
    const View rest = work.view().row_range(rank, a.cols - rank);
    column_squares(rest, left);
    double most = 0;
    for (int j = 0; j < a.rows; ++j) most = std::max(most, left[j] * weights[j]);
    if (!(most > tolerance * tolerance)) break;
    // The first row that is nearly the longest, so that rounding does not decide a tie.
    int pivot = 0;
    while (!(left[pivot] * weights[pivot] >= most / 2)) ++pivot;
    make_reflector(rest.col_range(pivot, 1), &reflectors(rank, rank));
    reflect(&reflectors(rank, rank), rest, products);
    set_zero(rest.col_range(pivot, 1).row_range(1, rest.rows - 1));
  }
  reflectors_ = Matrix(reflectors.view().row_range(0, rank));
  factor = transposed(work.view().row_range(0, rank));
}

void RowCompression::rotate(View block) const {
  Vector products;
  for (int j = 0; j < reflectors_.rows(); ++j)
    reflect(&reflectors_.row(j)[j], block.row_range(j, block.rows - j), products);
}

bool rows_agree(ConstView a, ConstView b, double tolerance) {
  if (a.cols < b.cols) std::swap(a, b);
  for (int i = 0; i < a.rows; ++i) {
    double length = 0;
    double distance = 0;
    for (int j = 0; j < a.cols; ++j) {
      const double difference = a(i, j) - (j < b.cols ? b(i, j) : 0);
      length += a(i, j) * a(i, j);
      distance += difference * difference;
    }
    if (!(distance <= tolerance * tolerance * length)) return false;
  }
  return true;
}

}  // namespace eigenbayes::detail
