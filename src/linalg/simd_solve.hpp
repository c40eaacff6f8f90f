#pragma once

#include "linalg/simd_factor.hpp"

// Solves with a PanelFactor.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

/// The widest strip of a block for which a panel's `lanes` rows stay in registers.
inline constexpr int solve_strip = register_lanes == 8 ? 16 : register_lanes;

/// A row of a batch, in single precision.
struct Floats {
  Registers<batch_width>::Floats part;

  static Floats load(const float* from) {
    return {*reinterpret_cast<const Registers<batch_width>::Floats*>(from)};
  }
  void store(float* to) const { *reinterpret_cast<Registers<batch_width>::Floats*>(to) = part; }
  void add(float factor, const Floats& other) { part += factor * other.part; }
  void subtract(float factor, const Floats& other) { part -= factor * other.part; }
  Floats operator*(float factor) const { return {factor * part}; }
};

/// A batch in single precision stays in the cache without this.
template <class Part, class Number>
inline void prefetch_row(const Number* row) {
  constexpr int count = sizeof(Part) / sizeof(double);
  UNROLLED for (int j = 0; j < count && sizeof(Number) == sizeof(double); j += lanes)
      __builtin_prefetch(row + j, 1);
}

template <class Part, class Data, class Number>
inline void forward_strip(const Data& data, Number* x, Offset width) {
  Part y[lanes];
  UNROLLED for (int i = 0; i < lanes; ++i) y[i] = Part::load(x + data.panel.pivots[i] * width);
  UNROLLED for (int i = lanes - 1; i > 0; --i) {
    UNROLLED for (int c = 0; c < i; ++c) y[i].add(data.block[c * lanes + i], y[c]);
  }
  // Backwards, so that the first pivot overwrites the unused places that repeat it.
  UNROLLED for (int i = lanes - 1; i >= 0; --i) {
    (y[i] * data.inverse_pivots[i]).store(x + data.panel.pivots[i] * width);
  }
  const Number* entries = data.below;
  for (int r = 0; r < data.panel.row_count; ++r, entries += lanes) {
    __builtin_prefetch(entries + prefetch_distance);
    prefetch_row<Part>(x + data.rows[r + rows_ahead] * width);
    Number* destination = x + data.rows[r] * width;
    Part row = Part::load(destination);
    UNROLLED for (int c = 0; c < lanes; ++c) row.subtract(entries[c], y[c]);
    row.store(destination);
  }
}

template <class Part, class Data, class Number>
inline void backward_strip(const Data& data, Number* x, Offset width) {
  Part y[lanes];
  UNROLLED for (int i = 0; i < lanes; ++i) y[i] = Part::load(x + data.panel.pivots[i] * width);
  for (int r = data.panel.row_count - 1; r >= 0; --r) {
    const Number* entries = data.below + Offset{r} * lanes;
    __builtin_prefetch(entries - prefetch_distance);
    prefetch_row<Part>(x + data.rows[r - rows_ahead] * width);
    const Part row = Part::load(x + data.rows[r] * width);
    UNROLLED for (int c = 0; c < lanes; ++c) y[c].subtract(entries[c], row);
  }
  UNROLLED for (int c = 0; c < lanes; ++c) {
    UNROLLED for (int i = c + 1; i < lanes; ++i) y[c].add(data.block[c * lanes + i], y[i]);
  }
  UNROLLED for (int i = lanes - 1; i >= 0; --i) y[i].store(x + data.panel.pivots[i] * width);
}

inline void forward_one(const PanelData& data, double* x) {
  Row halves[2] = {};
  UNROLLED for (int c = 0; c < lanes; ++c) {
    halves[c % 2].add(x[data.panel.pivots[c]], Row::load(data.block + Offset{c} * lanes));
  }
  Row& y = halves[0];
  y.add(1.0, halves[1]);
  alignas(64) double numbers[lanes];
  (y * Row::load(data.inverse_pivots)).store(numbers);
  UNROLLED for (int i = lanes - 1; i >= 0; --i) x[data.panel.pivots[i]] = numbers[i];
  for (int first = 0; first < data.panel.row_count; first += lanes) {
    Row products[lanes];
    UNROLLED for (int r = 0; r < lanes; ++r) products[r] =
        Row::load(data.below + Offset{first + r} * lanes) * y;
    row_sums(products).store(numbers);
    const int count = data.panel.row_count - first < lanes ? data.panel.row_count - first : lanes;
    for (int r = 0; r < count; ++r) x[data.rows[first + r]] -= numbers[r];
  }
}

inline void backward_one(const PanelData& data, double* x) {
  Row sums[4] = {};
  UNROLLED for (int c = 0; c < lanes; ++c) sums[c % 4].add(x[data.panel.pivots[c]], unit_row(c));
  // The nearest rows were solved last, so they are read last.
  int r = data.panel.row_count;
  for (; r % 4 != 0; --r)
    sums[0].subtract(x[data.rows[r - 1]], Row::load(data.below + Offset{r - 1} * lanes));
  for (; r > 0; r -= 4) {
    UNROLLED for (int k = 1; k <= 4; ++k) sums[k - 1].subtract(
        x[data.rows[r - k]], Row::load(data.below + Offset{r - k} * lanes));
  }
  sums[0].add(1.0, sums[1]);
  sums[2].add(1.0, sums[3]);
  sums[0].add(1.0, sums[2]);
  Row products[lanes];
  UNROLLED for (int c = 0; c < lanes; ++c) products[c] =
      Row::load(data.block + Offset{c} * lanes) * sums[0];
  alignas(64) double numbers[lanes];
  row_sums(products).store(numbers);
  UNROLLED for (int c = lanes - 1; c >= 0; --c) x[data.panel.pivots[c]] = numbers[c];
}

/// Fetches the block's rows and the header of a panel that comes soon.
inline void prefetch_panel(FactorView factor, int index, const double* x, Offset width) {
  if (index < 0 || index >= factor.panel_count) return;
  const Panel& panel = factor.panels[index];
  for (int c = 0; c < panel.width; ++c) {
    for (int j = 0; j < width; j += lanes) __builtin_prefetch(x + panel.pivots[c] * width + j, 1);
  }
  UNROLLED for (int r = 0; r < panel_header_rows; ++r) {
    __builtin_prefetch(factor.values + panel.first_value + Offset{r} * lanes);
  }
}

inline constexpr int panels_ahead = 3;

inline void forward(FactorView factor, double* x, int width) {
  if (width == 1) {
    for (int p = 0; p < factor.eliminated; ++p) forward_one(PanelData(factor, p), x);
    return;
  }
  const int whole = width / solve_strip * solve_strip;
  for (int p = 0; p < factor.eliminated; ++p) {
    const PanelData data(factor, p);
    prefetch_panel(factor, p + panels_ahead, x, width);
    for (int j = 0; j < whole; j += solve_strip)
      forward_strip<Pack<solve_strip>>(data, x + j, width);
    if (whole < width) forward_strip<Pack<register_lanes>>(data, x + whole, width);
  }
}

inline void backward(FactorView factor, double* x, int width) {
  if (width == 1) {
    for (int p = factor.eliminated - 1; p >= 0; --p) backward_one(PanelData(factor, p), x);
    return;
  }
  const int whole = width / solve_strip * solve_strip;
  for (int p = factor.eliminated - 1; p >= 0; --p) {
    const PanelData data(factor, p);
    prefetch_panel(factor, p - panels_ahead, x, width);
    for (int j = 0; j < whole; j += solve_strip)
      backward_strip<Pack<solve_strip>>(data, x + j, width);
    if (whole < width) backward_strip<Pack<register_lanes>>(data, x + whole, width);
  }
}

inline void solve_rounded(FactorView factor, const float* values, float* x) {
  for (int p = 0; p < factor.panel_count; ++p)
    forward_strip<Floats>(PanelOf<const float>(factor, p, values), x, batch_width);
  for (int p = factor.panel_count - 1; p >= 0; --p)
    backward_strip<Floats>(PanelOf<const float>(factor, p, values), x, batch_width);
}

}  // namespace
}  // namespace eigenbayes::detail
