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

  /// y = L^-1 y
  [[gnu::always_inline]] void eliminate(Entry (&y)[Width]) const {
    UNROLLED for (int c = 0; c < Width; ++c) {
      UNROLLED for (int k = 0; k < c; ++k) y[c].subtract(y[k], (*this)(c, k));
      y[c] = y[c] * (*this)(c, c);
    }
  }

  double* values;
};

/// Rows below the pivots that are worked on together, so that no sum waits for its last term.
inline constexpr int tile_rows = 3;

/// Cholesky's factorisation of the pivots' own rows.
template <int Width>
inline void factorise_pivots(const BatchRows<Width>& rows) {
  UNROLLED for (int c = 0; c < Width; ++c) {
    Entry column[Width];
    UNROLLED for (int i = c; i < Width; ++i) column[i] = rows(i, c);
    UNROLLED for (int k = 0; k < c; ++k) {
      const Entry factor = rows(c, k);
      UNROLLED for (int i = c; i < Width; ++i) column[i].subtract(rows(i, k), factor);
    }
    double pivots[batch_width];
    column[c].store(pivots);
#pragma omp simd
    for (int lane = 0; lane < batch_width; ++lane)
      pivots[lane] = __builtin_sqrt(pivots[lane]) * (1 / pivots[lane]);
    const Entry inverse = Entry::load(pivots);
    inverse.store(rows.at(c, c));
    UNROLLED for (int i = c + 1; i < Width; ++i)(column[i] * inverse).store(rows.at(i, c));
  }
}

/// Turns `Count` rows below the pivots into the factor's.
template <int Width, int Count>
[[gnu::always_inline]] inline void eliminate_rows(const BatchRows<Width>& rows, int first) {
  UNROLLED for (int c = 0; c < Width; ++c) {
    Entry sums[Count];
    UNROLLED for (int r = 0; r < Count; ++r) sums[r] = rows(first + r, c);
    UNROLLED for (int k = 0; k < c; ++k) {
      const Entry factor = rows(c, k);
      UNROLLED for (int r = 0; r < Count; ++r) sums[r].subtract(rows(first + r, k), factor);
    }
    const Entry inverse = rows(c, c);
    UNROLLED for (int r = 0; r < Count; ++r)(sums[r] * inverse).store(rows.at(first + r, c));
  }
}

/// Subtracts the products of `Count` rows below the pivots, from row i on, with `Others` from row j
/// on. On the diagonal it leaves out the upper triangle.
template <int Width, int Count, int Others, bool IsDiagonal>
[[gnu::always_inline]] inline void update_tile(const BatchRows<Width>& rows, int i, int j,
                                               const int* targets, double* values) {
  const auto for_each_pair = [](const auto& visit) __attribute__((always_inline)) {
    UNROLLED for (int r = 0; r < Count; ++r) {
      UNROLLED for (int s = 0; s < (IsDiagonal ? r + 1 : Others); ++s) visit(r, s);
    }
  };
  const auto target = [=](int r, int s) __attribute__((always_inline)) {
    return values + Offset{targets[(i + r) * (i + r + 1) / 2 + j + s]} * batch_width;
  };
  Entry sums[Count][Others];
  for_each_pair([&](int r, int s)
                    __attribute__((always_inline)) { sums[r][s] = Entry::load(target(r, s)); });
#pragma GCC unroll 8
  for (int c = 0; c < Width; ++c) {
    for_each_pair([&](int r, int s) __attribute__((always_inline)) {
      sums[r][s].subtract(rows(Width + i + r, c), rows(Width + j + s, c));
    });
  }
  for_each_pair([&](int r, int s)
                    __attribute__((always_inline)) { sums[r][s].store(target(r, s)); });
}

/// Factors a panel that has all its updates, and updates the later ones. Returns the next targets.
template <int Width>
inline const int* factorise_panel(BatchFactorView factor, BatchPanel panel, const int* targets) {
  const BatchRows<Width> rows(factor, panel);
  factorise_pivots(rows);
  for (int i = 0; i < panel.below; i += tile_rows) {
    with_constant<tile_rows>(
        panel.below - i, [&](auto size) __attribute__((always_inline)) {
          constexpr int count = decltype(size)::value;
          eliminate_rows<Width, count>(rows, Width + i);
          for (int j = 0; j < i; j += tile_rows)
            update_tile<Width, count, tile_rows, false>(rows, i, j, targets, factor.values);
          update_tile<Width, count, count, true>(rows, i, i, targets, factor.values);
        });
  }
  return targets + panel.below * (panel.below + 1) / 2;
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
  rows.eliminate(y);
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
