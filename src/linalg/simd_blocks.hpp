#pragma once

#include "linalg/simd.hpp"

// Thin dense products for the block eigensolver.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

inline void block_inner_products(const double* a, const double* b, int rows, double* result) {
  Row sums[lanes] = {};
  for (int i = 0; i < rows; ++i, a += lanes, b += lanes) {
    const Row row = Row::load(b);
    UNROLLED for (int c = 0; c < lanes; ++c) sums[c].add(a[c], row);
  }
  UNROLLED for (int c = 0; c < lanes; ++c) sums[c].store(result + Offset{c} * lanes);
}

inline void block_product(const double* block, const double* small, int rows, double alpha,
                          double beta, double* target) {
  Row factors[lanes];
  UNROLLED for (int c = 0; c < lanes; ++c) factors[c] =
      Row::load(small + Offset{c} * lanes) * alpha;
  for (int i = 0; i < rows; ++i, block += lanes, target += lanes) {
    Row row = Row::load(target) * beta;
    UNROLLED for (int c = 0; c < lanes; ++c) row.add(block[c], factors[c]);
    row.store(target);
  }
}

/// Rows of a block that stay in the second-level cache while the vectors stream past.
inline constexpr int rows_in_cache = 4096;
/// How many numbers ahead of its use each vector is fetched from memory.
inline constexpr int stream_prefetch = 128;
/// Vectors that are read side by side. Their number divides `lanes`.
inline constexpr int streams = register_lanes;

inline void project_block(const double* vectors, Offset stride, int count, const double* block,
                          int rows, double* products) {
  for (int first = 0; first < rows; first += rows_in_cache) {
    const int end = first + rows_in_cache < rows ? first + rows_in_cache : rows;
    for (int v = 0; v < count; v += streams) {
      Row sums[streams];
      UNROLLED for (int s = 0; s < streams; ++s) sums[s] =
          Row::load(products + Offset{v + s} * lanes);
      for (int i = first; i < end; ++i) {
        const Row row = Row::load(block + Offset{i} * lanes);
        __builtin_prefetch(vectors + (v + i % streams) * stride + i + stream_prefetch);
        UNROLLED for (int s = 0; s < streams; ++s) sums[s].add(vectors[(v + s) * stride + i], row);
      }
      UNROLLED for (int s = 0; s < streams; ++s) sums[s].store(products + Offset{v + s} * lanes);
    }
  }
}

inline void subtract_combination(const double* vectors, Offset stride, int count,
                                 const double* coefficients, int rows, double* block) {
  for (int first = 0; first < rows; first += rows_in_cache) {
    const int end = first + rows_in_cache < rows ? first + rows_in_cache : rows;
    for (int v = 0; v < count; v += streams) {
      Row factors[streams];
      UNROLLED for (int s = 0; s < streams; ++s) factors[s] =
          Row::load(coefficients + Offset{v + s} * lanes);
      for (int i = first; i < end; ++i) {
        Row row = Row::load(block + Offset{i} * lanes);
        __builtin_prefetch(vectors + (v + i % streams) * stride + i + stream_prefetch);
        UNROLLED for (int s = 0; s < streams; ++s)
            row.subtract(vectors[(v + s) * stride + i], factors[s]);
        row.store(block + Offset{i} * lanes);
      }
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
