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
inline constexpr int rows_in_cache = 2048;
/// How many numbers ahead of its use each vector is fetched from memory.
inline constexpr int stream_prefetch = 96;
/// Vectors, or rows of the block, whose sums are kept in registers. Their number divides `lanes`.
inline constexpr int streams = register_lanes;

inline void project_block(const double* vectors, Offset stride, int count, const double* block,
                          int rows, double* products) {
  for (int first = 0; first < rows; first += rows_in_cache) {
    const int end = first + rows_in_cache < rows ? first + rows_in_cache : rows;
    for (int v = 0; v < count; v += streams) {
      const double* const own = vectors + v * stride;
      Row sums[streams];
      UNROLLED for (int s = 0; s < streams; ++s) sums[s] =
          Row::load(products + Offset{v + s} * lanes);
      const auto add = [&](int i) __attribute__((always_inline)) {
        const Row row = Row::load(block + Offset{i} * lanes);
        UNROLLED for (int s = 0; s < streams; ++s) sums[s].add(own[s * stride + i], row);
      };
      int i = first;
      for (; i + lanes <= end; i += lanes) {
        UNROLLED for (int s = 0; s < streams; ++s)
            __builtin_prefetch(own + s * stride + i + stream_prefetch);
        UNROLLED for (int k = 0; k < lanes; ++k) add(i + k);
      }
      for (; i < end; ++i) add(i);
      UNROLLED for (int s = 0; s < streams; ++s) sums[s].store(products + Offset{v + s} * lanes);
    }
  }
}

/// For `Rows` rows of the block and `lanes` vectors.
template <int Rows>
[[gnu::always_inline]] inline void subtract_tile(const double* vectors, Offset stride,
                                                 const double* coefficients, double* block) {
  Row sums[Rows];
  UNROLLED for (int r = 0; r < Rows; ++r) sums[r] = Row::load(block + Offset{r} * lanes);
  UNROLLED for (int v = 0; v < lanes; ++v) {
    const Row factors = Row::load(coefficients + Offset{v} * lanes);
    __builtin_prefetch(vectors + v * stride + stream_prefetch);
    UNROLLED for (int r = 0; r < Rows; ++r) sums[r].subtract(vectors[v * stride + r], factors);
  }
  UNROLLED for (int r = 0; r < Rows; ++r) sums[r].store(block + Offset{r} * lanes);
}

// Backwards, since the projection has left the last rows in the cache.
inline void subtract_combination(const double* vectors, Offset stride, int count,
                                 const double* coefficients, int rows, double* block) {
  for (int end = rows; end > 0; end -= rows_in_cache) {
    for (int v = 0; v < count; v += lanes) {
      const double* const factors = coefficients + Offset{v} * lanes;
      Offset i = end > rows_in_cache ? end - rows_in_cache : 0;
      for (; i + streams <= end; i += streams)
        subtract_tile<streams>(vectors + v * stride + i, stride, factors, block + i * lanes);
      for (; i < end; ++i)
        subtract_tile<1>(vectors + v * stride + i, stride, factors, block + i * lanes);
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
