#pragma once

#include "linalg/simd.hpp"

// The numerical factorisation of a PanelFactor.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

inline Row unit_row(int position) {
  static constexpr double window[2 * lanes] = {0, 0, 0, 0, 0, 0, 0, 1};
  return Row::load(window + (lanes - 1 - position));
}

/// A panel's values and rows by name.
template <class Number>
struct PanelOf {
  PanelOf(FactorView factor, int index, Number* values)
      : panel(factor.panels[index]),
        block(values + panel.first_value),
        inverse_pivots(block + Offset{lanes} * lanes),
        pivots(inverse_pivots + lanes),
        below(pivots + lanes),
        rows(factor.rows + panel.first_row) {}
  PanelOf(FactorView factor, int index, int side = 0)
      : PanelOf(factor, index, side == 0 ? factor.values : factor.mirror) {}

  const Panel& panel;
  Number* block;
  Number* inverse_pivots;
  Number* pivots;
  Number* below;
  const int* rows;
};
using PanelData = PanelOf<double>;

template <int Count>
[[gnu::always_inline]] inline void update_rows(const double* entries, const int* rows,
                                               const Row (&scaled)[lanes], double* target,
                                               const int* place) {
  double* destinations[Count];
  Row sums[Count];
  UNROLLED for (int r = 0; r < Count; ++r) {
    destinations[r] = target + Offset{place[rows[r]]} * lanes;
    sums[r] = Row::load(destinations[r]);
  }
  UNROLLED for (int c = 0; c < lanes; ++c) {
    UNROLLED for (int r = 0; r < Count; ++r) sums[r].subtract(entries[r * lanes + c], scaled[c]);
  }
  UNROLLED for (int r = 0; r < Count; ++r) sums[r].store(destinations[r]);
}

/// target -= L D U' for the part of one earlier panel that reaches the target's columns. `source`
/// holds its L, and `other` its U.
inline void apply_update(const PanelData& source, const PanelData& other, PanelUpdate update,
                         double* target, const int* place) {
  const double* entries = source.below + Offset{update.first} * lanes;
  const int* rows = source.rows + update.first;
  static constexpr double zeros[lanes] = {};
  const Row pivots = Row::load(source.pivots);
  Row scaled[lanes];
  const double* next = other.below + Offset{update.first} * lanes;
  UNROLLED for (int c = 0; c < lanes; ++c) {
    const Offset hit = update.hits >> c & 1U;
    const double* const choices[2] = {zeros, next};
    scaled[c] = Row::load(choices[hit]) * pivots;
    next += hit * lanes;
  }
  transpose(scaled);

  // Several rows at once, as each row's sum is one long chain of dependent operations.
  constexpr int together = register_lanes > 2 ? 4 : 2;
  int left = source.panel.row_count - update.first;
  for (; left >= together;
       left -= together, rows += together, entries += Offset{together} * lanes) {
    __builtin_prefetch(entries + prefetch_distance / 2);
    update_rows<together>(entries, rows, scaled, target, place);
  }
  if (left == 0) return;
  with_constant<together - 1>(
      left, [&](auto count) __attribute__((always_inline)) {
        update_rows<decltype(count)::value>(entries, rows, scaled, target, place);
      });
}

/// The rows below become A U^-T D^-1, where `right` holds the rows of U^-T D^-1.
inline void scale_below(const PanelData& data, const Row (&right)[lanes]) {
  double* entries = data.below;
  for (int r = 0; r < data.panel.row_count; ++r, entries += lanes) {
    Row halves[2] = {right[0] * entries[0], right[1] * entries[1]};
    UNROLLED for (int c = 2; c < lanes; ++c) halves[c % 2].add(entries[c], right[c]);
    halves[0].add(1.0, halves[1]);
    halves[0].store(entries);
  }
}

/// Factors a panel that has all its updates. Returns its negative pivots, or -1. With one side, L
/// is its own U.
template <int Sides>
inline int finish_panel(FactorView factor, int index) {
  // Gaussian elimination on [A | I] leaves D on the diagonal and the inverse of L on the right.
  // Only the upper triangles are complete, so each side takes its multipliers from the other.
  Row left[Sides][lanes];
  Row right[Sides][lanes];
  UNROLLED for (int s = 0; s < Sides; ++s) {
    UNROLLED for (int i = 0; i < lanes; ++i) {
      left[s][i] = Row::load(PanelData(factor, index, s).block + Offset{i} * lanes);
      right[s][i] = unit_row(i);
    }
  }
  int negative = 0;
  double trouble = 0;  // not a number once a pivot or its inverse is not finite
  Row inverses{};
  Row pivots{};
  UNROLLED for (int k = 0; k < lanes; ++k) {
    if (k >= factor.panels[index].width) break;
    const double pivot = left[0][k][k];
    const double inverse = 1 / pivot;
    trouble += 0 * pivot * inverse;
    negative += pivot < 0 ? 1 : 0;
    pivots.add(pivot, unit_row(k));
    inverses.add(inverse, unit_row(k));
    UNROLLED for (int s = 0; s < Sides; ++s) {
      UNROLLED for (int i = k + 1; i < lanes; ++i) {
        const double multiplier = left[Sides - 1 - s][k][i] * inverse;
        left[s][i].subtract(multiplier, left[s][k]);
        right[s][i].subtract(multiplier, right[s][k]);
      }
    }
  }
  UNROLLED for (int s = 0; s < Sides; ++s) {
    const PanelData data(factor, index, s);
    pivots.store(data.pivots);
    inverses.store(data.inverse_pivots);
    transpose(right[s]);
    UNROLLED for (int c = 0; c < lanes; ++c) {
      right[s][c].store(data.block + Offset{c} * lanes);
      right[s][c] = right[s][c] * inverses;
    }
    scale_below(PanelData(factor, index, Sides - 1 - s), right[s]);
  }
  return trouble == 0 ? negative : -1;
}

template <int Sides>
inline int factorise_sides(FactorView factor, int* place) {
  int negative = 0;
  for (int p = 0; p < factor.panel_count; ++p) {
    const PanelData data(factor, p);
    for (int c = 0; c < data.panel.width; ++c) place[data.panel.pivots[c]] = c;
    for (int r = 0; r < data.panel.row_count; ++r) place[data.rows[r]] = panel_header_rows + r;
    for (int u = 0; u < data.panel.update_count; ++u) {
      const PanelUpdate update = factor.updates[data.panel.first_update + u];
      UNROLLED for (int s = 0; s < Sides; ++s) {
        apply_update(PanelData(factor, update.panel, s),
                     PanelData(factor, update.panel, Sides - 1 - s), update,
                     PanelData(factor, p, s).block, place);
      }
    }
    const int found = p < factor.eliminated ? finish_panel<Sides>(factor, p) : 0;
    if (found < 0) return -1;
    negative += found;
  }
  return negative;
}

inline int factorise(FactorView factor, int* place) {
  return factor.mirror == nullptr ? factorise_sides<1>(factor, place)
                                  : factorise_sides<2>(factor, place);
}

}  // namespace
}  // namespace eigenbayes::detail
