#pragma once

#include "linalg/simd.hpp"

// The factorisation and the solves of a BatchFactor. Every number is one for each matrix.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

using Entry = Pack<batch_width>;

/// A panel's entries by row and column.
template <int Width>
struct BatchRows {
  BatchRows(BatchFactorView factor, const BatchPanel& panel)
      : values(factor.values + Offset{panel.first_value} * batch_width) {}
  double* at(int row, int column) const {
    return values + (Offset{row} * Width + column) * batch_width;
  }
  Entry operator()(int row, int column) const { return Entry::load(at(row, column)); }

  /// y = L^-1 y, for the first `count` pivots.
  [[gnu::always_inline]] void eliminate(Entry (&y)[Width], int count) const {
    UNROLLED for (int c = 0; c < count; ++c) {
      UNROLLED for (int k = 0; k < c; ++k) y[c].subtract(y[k], (*this)(c, k));
      y[c] = y[c] * (*this)(c, c);
    }
  }

  double* values;
};

/// Factors a panel that has all its updates, and updates the later ones. Returns the next targets.
template <int Width>
inline const int* factorise_panel(BatchFactorView factor, BatchPanel panel, const int* targets) {
  const BatchRows<Width> rows(factor, panel);
  Entry row[Width];
  UNROLLED for (int i = 0; i < Width; ++i) {
    UNROLLED for (int c = 0; c <= i; ++c) row[c] = rows(i, c);
    rows.eliminate(row, i);
    UNROLLED for (int c = 0; c < i; ++c) {
      row[c].store(rows.at(i, c));
      row[i].subtract(row[c], row[c]);
    }
    double pivots[batch_width];
    row[i].store(pivots);
#pragma omp simd
    for (int lane = 0; lane < batch_width; ++lane) pivots[lane] = 1 / __builtin_sqrt(pivots[lane]);
    Entry::load(pivots).store(rows.at(i, i));
  }
  for (int i = Width; i < Width + panel.below; ++i) {
    UNROLLED for (int c = 0; c < Width; ++c) row[c] = rows(i, c);
    rows.eliminate(row, Width);
    UNROLLED for (int c = 0; c < Width; ++c) row[c].store(rows.at(i, c));
  }
  for (int i = Width; i < Width + panel.below; ++i) {
    UNROLLED for (int c = 0; c < Width; ++c) row[c] = rows(i, c);
#pragma GCC unroll 2
    for (int j = Width; j <= i; ++j) {
      double* const target = factor.values + Offset{*targets++} * batch_width;
      // The target comes last, so that the products need not wait for it.
      Entry sums[2] = {row[0] * rows(j, 0), Entry::load(target)};
      UNROLLED for (int c = 1; c < Width; ++c) sums[0].add(row[c], rows(j, c));
      sums[1].subtract(1.0, sums[0]);
      sums[1].store(target);
    }
  }
  return targets;
}

inline void factorise_batch(BatchFactorView factor) {
  const int* targets = factor.targets;
  for (int p = 0; p < factor.panel_count; ++p) {
    with_constant<lanes>(factor.panels[p].width, [&](auto width) {
      targets = factorise_panel<decltype(width)::value>(factor, factor.panels[p], targets);
    });
  }
}

template <int Width>
inline void forward_panel(BatchFactorView factor, BatchPanel panel, double* x) {
  const BatchRows<Width> rows(factor, panel);
  const int* nodes = factor.rows + panel.first_row;
  const auto at = [=](int i) { return x + Offset{nodes[i]} * batch_width; };
  Entry y[Width];
  UNROLLED for (int c = 0; c < Width; ++c) y[c] = Entry::load(at(c));
  rows.eliminate(y, Width);
  UNROLLED for (int c = 0; c < Width; ++c) y[c].store(at(c));
  for (int i = Width; i < Width + panel.below; ++i) {
    Entry sum = Entry::load(at(i));
    UNROLLED for (int c = 0; c < Width; ++c) sum.subtract(y[c], rows(i, c));
    sum.store(at(i));
  }
}

template <int Width>
inline void backward_panel(BatchFactorView factor, BatchPanel panel, double* x) {
  const BatchRows<Width> rows(factor, panel);
  const int* nodes = factor.rows + panel.first_row;
  const auto at = [=](int i) { return x + Offset{nodes[i]} * batch_width; };
  Entry y[Width];
  UNROLLED for (int c = 0; c < Width; ++c) y[c] = Entry::load(at(c));
  // The nearest rows were solved last, so they are read last.
  for (int i = Width + panel.below - 1; i >= Width; --i) {
    const Entry known = Entry::load(at(i));
    UNROLLED for (int c = 0; c < Width; ++c) y[c].subtract(known, rows(i, c));
  }
  UNROLLED for (int c = Width - 1; c >= 0; --c) {
    y[c] = y[c] * rows(c, c);
    y[c].store(at(c));
    UNROLLED for (int k = 0; k < c; ++k) y[k].subtract(y[c], rows(c, k));
  }
}

inline void solve_batch(BatchFactorView factor, double* x) {
  for (int p = 0; p < factor.panel_count; ++p) {
    with_constant<lanes>(factor.panels[p].width, [&](auto width) {
      forward_panel<decltype(width)::value>(factor, factor.panels[p], x);
    });
  }
  for (int p = factor.panel_count - 1; p >= 0; --p) {
    with_constant<lanes>(factor.panels[p].width, [&](auto width) {
      backward_panel<decltype(width)::value>(factor, factor.panels[p], x);
    });
  }
}

}  // namespace
}  // namespace eigenbayes::detail
