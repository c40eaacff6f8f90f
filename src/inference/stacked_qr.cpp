#include "inference/stacked_qr.hpp"

#include <array>
#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

namespace {

constexpr int panel_width = 8;
using PanelRow = std::array<double, panel_width>;

}  // namespace

StackedQr::StackedQr(View upper, Matrix rows)
    : reflectors_(std::move(rows)), couplings_(upper.cols, panel_width) {
  Matrix work(2 * panel_width, upper.cols);
  for (int first = 0; first < upper.cols; first += panel_width) {
    reduce_panel(first, upper);
    const int next = first + panel_width;
    if (next >= upper.cols) break;
    rotate_panel(first, upper.col_range(next, upper.cols - next),
                 reflectors_.view().col_range(next, upper.cols - next), work);
  }
}

// One pass over the rows gives a column's length, its products with the later columns, and those
// with the earlier reflectors, which T needs.
void StackedQr::reduce_panel(int first, View upper) {
  const int width = std::min(panel_width, upper.cols - first);
  const View columns = reflectors_.view().col_range(first, width);
  const View corner = upper.row_range(first, width).col_range(first, width);
  const View coupling = couplings_.view().row_range(first, width);
  Matrix panel(columns.rows, panel_width);
  copy(columns, panel);

  PanelRow scales{};  // from the panel's columns to the reflectors
  for (int j = 0; j < width; ++j) {
    PanelRow products{};
    for (int i = 0; i < columns.rows; ++i) {
      const double* row = &panel(i, 0);
      const double entry = row[j];
#pragma GCC unroll 8
      for (int k = 0; k < panel_width; ++k) products[k] += entry * row[k];
    }
    const double pivot = corner(j, j);
    corner(j, j) = -std::copysign(std::sqrt(pivot * pivot + products[j]), pivot);
    const double tau = 1 - pivot / corner(j, j);
    scales[j] = 1 / (pivot - corner(j, j));

    coupling(j, j) = tau;
    for (int k = 0; k < j; ++k) {
      const double factor = tau * scales[j] * scales[k] * products[k];
      for (int l = 0; l <= k; ++l) coupling(j, l) -= factor * coupling(k, l);
    }
    if (j + 1 == width) break;
    PanelRow multiples{};
    for (int k = j + 1; k < width; ++k) {
      const double change = tau * (corner(j, k) + scales[j] * products[k]);
      corner(j, k) -= change;
      multiples[k] = change * scales[j];
    }
    for (int i = 0; i < columns.rows; ++i) {
      double* row = &panel(i, 0);
      const double entry = row[j];
#pragma GCC unroll 8
      for (int k = 0; k < panel_width; ++k) row[k] -= entry * multiples[k];
    }
  }
  for (int i = 0; i < columns.rows; ++i) {
    for (int j = 0; j < width; ++j) columns(i, j) = scales[j] * panel(i, j);
  }
}

void StackedQr::rotate_panel(int first, View top, View bottom, Matrix& work) const {
  const int width = std::min(panel_width, reflectors_.cols() - first);
  const ConstView v = reflectors_.view().col_range(first, width);
  const View head = top.row_range(first, width);
  const View products = work.view().row_range(0, width).col_range(0, top.cols);
  const View changes = work.view().row_range(panel_width, width).col_range(0, top.cols);
  copy(head, products);
  multiply(v, Op::transposed, bottom, Op::plain, products, 1, 1);
  multiply(couplings_.view().row_range(first, width).col_range(0, width), Op::plain, products,
           Op::plain, changes);
  for (int i = 0; i < width; ++i) {
    for (int j = 0; j < top.cols; ++j) head(i, j) -= changes(i, j);
  }
  multiply(v, Op::plain, changes, Op::plain, bottom, -1, 1);
}

void StackedQr::rotate(View top, View bottom) const {
  Matrix work(2 * panel_width, top.cols);
  for (int first = 0; first < reflectors_.cols(); first += panel_width)
    rotate_panel(first, top, bottom, work);
}

Matrix upper_inverse(const Matrix& upper) {
  const int size = upper.rows();
  Matrix result = Matrix::identity(size);
  for (int i = size - 1; i >= 0; --i) {
    for (int k = i + 1; k < size; ++k) {
      const double factor = upper(i, k);
      for (int j = k; j < size; ++j) result(i, j) -= factor * result(k, j);
    }
    const double scale = 1 / upper(i, i);
    for (int j = i; j < size; ++j) result(i, j) *= scale;
  }
  return result;
}

double log_gram_determinant(const Matrix& upper) {
  double sum = 0;
  for (int i = 0; i < upper.rows(); ++i) sum += 2 * std::log(std::abs(upper(i, i)));
  return sum;
}

}  // namespace eigenbayes::detail
