#pragma once

#include "linalg/simd.hpp"

// Products of a sparse matrix with a vector or a block.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

/// Rows i to i + Rows - 1, which have the same columns. Few rows take two entries at a time, since
/// each sum waits for its last addition.
template <int Strip, int Rows>
[[gnu::always_inline]] inline void product_rows(CsrView a, int i, const double* x, double* y,
                                                Offset width) {
  constexpr int ways = Rows <= 2 && register_lanes == 8 ? 2 : 1;
  const Offset length = a.row_start[i + 1] - a.row_start[i];
  const int* columns = a.columns + a.row_start[i];
  const double* values = a.values + a.row_start[i];
  Pack<Strip> sums[ways][Rows] = {};
  const auto add = [&](int way, Offset k) {
    const auto row = Pack<Strip>::load(x + columns[k] * width);
    UNROLLED for (int r = 0; r < Rows; ++r) sums[way][r].add(values[r * length + k], row);
  };
  Offset k = 0;
  for (; k + ways <= length; k += ways) {
    __builtin_prefetch(values + Rows * (length + k) + prefetch_distance / 2);
    UNROLLED for (int way = 0; way < ways; ++way) add(way, k + way);
  }
  if (k < length) add(0, k);
  UNROLLED for (int r = 0; r < Rows; ++r) {
    if (ways > 1) sums[0][r].add(1.0, sums[ways - 1][r]);
    sums[0][r].store(y + (i + r) * width);
    __builtin_prefetch(y + (i + r + 16) * width, 1);
  }
}

template <int Strip>
inline void product_strip(CsrView a, const double* x, double* y, Offset width) {
  for (int i = 0; i < a.rows;) {
    const int twins = a.twins == nullptr ? 1 : a.twins[i];
    if (twins == 1) product_rows<Strip, 1>(a, i, x, y, width);
    if (twins == 2) product_rows<Strip, 2>(a, i, x, y, width);
    if (twins == 3) product_rows<Strip, 3>(a, i, x, y, width);
    if (twins == most_twins) product_rows<Strip, most_twins>(a, i, x, y, width);
    i += twins;
  }
}

// Four sums, since each addition waits for the last.
inline double sparse_dot(const int* columns, const double* values, int count, const double* x) {
  double sums[4] = {};
  int k = 0;
  for (; k + 4 <= count; k += 4) {
    UNROLLED for (int j = 0; j < 4; ++j) { sums[j] += values[k + j] * x[columns[k + j]]; }
  }
  for (; k < count; ++k) sums[0] += values[k] * x[columns[k]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline void sparse_product(CsrView a, const double* x, double* y, int width) {
  if (width == 1) {
    for (int i = 0; i < a.rows; ++i) {
      const Offset first = a.row_start[i];
      y[i] = sparse_dot(a.columns + first, a.values + first,
                        static_cast<int>(a.row_start[i + 1] - first), x);
    }
    return;
  }
  int done = 0;
  for (; register_lanes == 8 && done + 16 <= width; done += 16)
    product_strip<16>(a, x + done, y + done, width);
  for (; done < width; done += lanes) product_strip<lanes>(a, x + done, y + done, width);
}

inline void crossed_dots(const int* pairs, std::int64_t count, const double* a, const double* b,
                         int width, double* result) {
  for (Offset first = 0; first < count; first += lanes) {
    const Offset present = count - first < lanes ? count - first : lanes;
    Row sums[lanes] = {};
    for (Offset e = 0; e < present; ++e) {
      const Offset i = Offset{pairs[2 * (first + e)]} * width;
      const Offset j = Offset{pairs[2 * (first + e) + 1]} * width;
      for (int c = 0; c < width; c += lanes) {
        sums[e].add(1.0, Row::load(a + i + c) * Row::load(b + j + c));
        sums[e].add(1.0, Row::load(a + j + c) * Row::load(b + i + c));
      }
    }
    alignas(64) double numbers[lanes];
    row_sums(sums).store(numbers);
    for (Offset e = 0; e < present; ++e) result[first + e] = numbers[e];
  }
}

}  // namespace
}  // namespace eigenbayes::detail
