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
  constexpr int ways = Rows * Pack<Strip>::registers <= 4 ? 2 : 1;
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

/// All the strips, one after the other, so that the rows come from memory once.
template <int Rows>
[[gnu::always_inline]] inline void product_strips(CsrView a, int i, const double* x, double* y,
                                                  int width) {
  constexpr int widest = register_lanes == 8 ? 2 * lanes : lanes;
  int done = 0;
  for (; widest > lanes && done + widest <= width; done += widest)
    product_rows<widest, Rows>(a, i, x + done, y + done, width);
  for (; done + lanes <= width; done += lanes)
    product_rows<lanes, Rows>(a, i, x + done, y + done, width);
  if (done < width) product_rows<batch_width, Rows>(a, i, x + done, y + done, width);
}

/// One row times a strip. A narrow one has several sums, since each addition waits for the last.
template <int Strip>
[[gnu::always_inline]] inline Pack<Strip> row_product(CsrView a, int i, const double* x,
                                                      Offset stride) {
  constexpr int ways = Strip <= lanes ? 4 : 2;
  Pack<Strip> sums[ways] = {};
  const auto add = [&](int way, Offset k) {
    sums[way].add(a.values[k], Pack<Strip>::load(x + a.columns[k] * stride));
  };
  const Offset end = a.row_start[i + 1];
  Offset k = a.row_start[i];
  for (; k + ways <= end; k += ways) {
    UNROLLED for (int way = 0; way < ways; ++way) add(way, k + way);
  }
  for (; k < end; ++k) add(0, k);
  UNROLLED for (int way = 0; way < ways; way += 2) sums[way].add(1.0, sums[way + 1]);
  if constexpr (ways > 2) sums[0].add(1.0, sums[2]);
  return sums[0];
}

/// Adds a row's entries times `factors` to the strip's rows that they name.
template <int Strip>
[[gnu::always_inline]] inline void spread_row(CsrView a, int i, const Pack<Strip> factors,
                                              double* x, Offset stride) {
  const Offset end = a.row_start[i + 1];
#pragma GCC unroll 4
  for (Offset k = a.row_start[i]; k < end; ++k) {
    double* const target = x + a.columns[k] * stride;
    auto sum = Pack<Strip>::load(target);
    sum.add(a.values[k], factors);
    sum.store(target);
  }
}

inline void sparse_product(CsrView a, const double* x, double* y, int width) {
  if (width == 1) {
    for (int i = 0; i < a.rows; ++i) row_product<1>(a, i, x, 1).store(y + i);
    return;
  }
  const auto multiply = [=](int columns) __attribute__((always_inline)) {
    for (int i = 0; i < a.rows;) {
      const int twins = a.twins == nullptr ? 1 : a.twins[i];
      if (twins == 1) product_strips<1>(a, i, x, y, columns);
      if (twins == 2) product_strips<2>(a, i, x, y, columns);
      if (twins == 3) product_strips<3>(a, i, x, y, columns);
      if (twins == most_twins) product_strips<most_twins>(a, i, x, y, columns);
      i += twins;
    }
  };
  // The usual widths get loops of their own.
  if (width == batch_width) return multiply(batch_width);
  if (width == lanes) return multiply(lanes);
  multiply(width);
}

/// Tells the compiler the stride of a block that is one strip, which spares a multiplication.
template <class Visit>
inline void for_each_strip(Strided<double> x, const Visit& visit) {
  for_each_strip(x.cols, [&](auto strip, int first) {
    x.stride == decltype(strip)::value ? visit(strip, first, decltype(strip)::value)
                                       : visit(strip, first, x.stride);
  });
}

inline void add_transposed_product(CsrView a, Strided<const double> y, Strided<double> x) {
  x.cols = y.cols;
  for_each_strip(
      x, [=](auto strip, int first, Offset stride) __attribute__((always_inline)) {
        for (int i = 0; i < a.rows; ++i)
          spread_row(a, i, Pack<decltype(strip)::value>::load(y.data + i * y.stride + first),
                     x.data + first, stride);
      });
}

inline void recur(Recursion recursion, Strided<const double> z, Strided<double> x) {
  for_each_strip(
      x, [=](auto strip, int first, Offset stride) __attribute__((always_inline)) {
        for (int k = 0; k < z.rows; ++k) {
          auto sum =
              row_product<decltype(strip)::value>(recursion.weights, k, x.data + first, stride);
          sum.add(recursion.scales[k],
                  Pack<decltype(strip)::value>::load(z.data + k * z.stride + first));
          sum.store(x.data + recursion.order[k] * stride + first);
        }
      });
}

inline void recur_transposed(Recursion recursion, Strided<double> x, Strided<double> z) {
  for_each_strip(
      x, [=](auto strip, int first, Offset stride) __attribute__((always_inline)) {
        for (int k = z.rows - 1; k >= 0; --k) {
          const auto row =
              Pack<decltype(strip)::value>::load(x.data + recursion.order[k] * stride + first);
          (row * recursion.scales[k]).store(z.data + k * z.stride + first);
          spread_row(recursion.weights, k, row, x.data + first, stride);
        }
      });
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
