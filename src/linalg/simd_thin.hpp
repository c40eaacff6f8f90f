#pragma once

#include "linalg/simd.hpp"

// Products of a dense matrix with a few long vectors, which read the matrix once.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

template <int Vectors, int Rows, class Stored>
inline void dots_of_rows(Strided<const Stored> a, int first, Strided<const double> vectors,
                         Strided<double> dots) {
  using Part = Pack<register_lanes>;
  const Stored* rows = a.data + first * a.stride;
  Part sums[Rows][Vectors] = {};
  int j = 0;
  for (; j + register_lanes <= a.cols; j += register_lanes) {
    UNROLLED for (int r = 0; r < Rows; ++r) {
      const Part entries = Part::load(rows + r * a.stride + j);
      UNROLLED for (int v = 0; v < Vectors; ++v) {
        sums[r][v].add(entries, Part::load(vectors.data + v * vectors.stride + j));
      }
    }
  }
  UNROLLED for (int r = 0; r < Rows; ++r) {
    UNROLLED for (int v = 0; v < Vectors; ++v) {
      Pack<1> sum{0};
      UNROLLED for (int lane = 0; lane < register_lanes; ++lane) sum.value += sums[r][v][lane];
      for (int k = j; k < a.cols; ++k)
        sum.add(rows[r * a.stride + k], {vectors.data[v * vectors.stride + k]});
      dots.data[v * dots.stride + first + r] = sum.value;
    }
  }
}

template <class Stored>
inline void dots_with_rows(Strided<const Stored> a, Strided<const double> vectors,
                           Strided<double> dots) {
  with_constant<batch_width>(vectors.rows, [&](auto count) {
    constexpr int vector_count = decltype(count)::value;
    constexpr int together = 8 / vector_count;  // enough sums to hide an addition's latency
    int i = 0;
    for (; i + together <= a.rows; i += together)
      dots_of_rows<vector_count, together>(a, i, vectors, dots);
    for (; i < a.rows; ++i) dots_of_rows<vector_count, 1>(a, i, vectors, dots);
  });
}

template <int Vectors, int Rows, class Stored>
inline void add_some_rows(Strided<const Stored> a, int first, Strided<const double> coefficients,
                          Strided<double> vectors) {
  const Stored* rows = a.data + first * a.stride;
  double factors[Vectors][Rows];
  UNROLLED for (int v = 0; v < Vectors; ++v) {
    UNROLLED for (int r = 0; r < Rows; ++r) {
      factors[v][r] = coefficients.data[v * coefficients.stride + first + r];
    }
  }
  const auto add_at = [&](int j, auto strip) __attribute__((always_inline)) {
    using Part = Pack<decltype(strip)::value>;
    Part entries[Rows];
    UNROLLED for (int r = 0; r < Rows; ++r) entries[r] = Part::load(rows + r * a.stride + j);
    UNROLLED for (int v = 0; v < Vectors; ++v) {
      Part sum = Part::load(vectors.data + v * vectors.stride + j);
      UNROLLED for (int r = 0; r < Rows; ++r) sum.add(factors[v][r], entries[r]);
      sum.store(vectors.data + v * vectors.stride + j);
    }
  };
  int j = 0;
  for (; j + register_lanes <= a.cols; j += register_lanes) add_at(j, Constant<register_lanes>());
  for (; j < a.cols; ++j) add_at(j, Constant<1>());
}

/// The same for `Strip` columns and all the rows, with the sums in registers.
template <int Vectors, int Strip, class Stored>
inline void add_to_strip(Strided<const Stored> a, int first, Strided<const double> coefficients,
                         Strided<double> vectors) {
  Pack<Strip> sums[Vectors];
  UNROLLED for (int v = 0; v < Vectors; ++v) {
    sums[v] = Pack<Strip>::load(vectors.data + v * vectors.stride + first);
  }
  for (int i = 0; i < a.rows; ++i) {
    const auto entries = Pack<Strip>::load(a.data + i * a.stride + first);
    UNROLLED for (int v = 0; v < Vectors; ++v) {
      sums[v].add(coefficients.data[v * coefficients.stride + i], entries);
    }
  }
  UNROLLED for (int v = 0; v < Vectors; ++v) sums[v].store(vectors.data + v * vectors.stride +
                                                           first);
}

/// Longer rows are better read along their length.
inline constexpr int short_row = 128;

template <class Stored>
inline void add_rows(Strided<const Stored> a, Strided<const double> coefficients,
                     Strided<double> vectors) {
  with_constant<batch_width>(vectors.rows, [&](auto count) {
    constexpr int vector_count = decltype(count)::value;
    if (a.cols <= short_row) {
      constexpr int wide = 3 * register_lanes;
      int j = 0;
      for (; j + wide <= a.cols; j += wide)
        add_to_strip<vector_count, wide>(a, j, coefficients, vectors);
      for (; j + register_lanes <= a.cols; j += register_lanes)
        add_to_strip<vector_count, register_lanes>(a, j, coefficients, vectors);
      for (; j < a.cols; ++j) add_to_strip<vector_count, 1>(a, j, coefficients, vectors);
      return;
    }
    constexpr int together = vector_count == 1 ? 6 : 3;  // their factors stay in registers
    int i = 0;
    for (; i + together <= a.rows; i += together)
      add_some_rows<vector_count, together>(a, i, coefficients, vectors);
    for (; i < a.rows; ++i) add_some_rows<vector_count, 1>(a, i, coefficients, vectors);
  });
}

}  // namespace
}  // namespace eigenbayes::detail
