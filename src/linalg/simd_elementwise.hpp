#pragma once

#include "linalg/simd.hpp"

// glibc's libmvec has vector forms of these, which its headers declare only under -ffast-math.
extern "C" {
#ifdef __x86_64__
#pragma omp declare simd notinbranch
#endif
[[gnu::const]] double exp(double) noexcept;
#ifdef __x86_64__
#pragma omp declare simd notinbranch
#endif
[[gnu::const]] double log(double) noexcept;
}

// Functions of each value of an array.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

inline void exponential(double* values, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) values[i] = exp(values[i]);
}

inline void logarithm(double* values, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) values[i] = log(values[i]);
}

inline void softplus(double* values, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const double size = __builtin_fabs(values[i]);
    const double small = exp(size < 700 ? -size : -700);  // short of underflow
    // max(x, 0) + log(1 + exp(-|x|)), corrected for the rounding of the sum.
    const double sum = 1 + small;
    values[i] = (values[i] + size) / 2 + (log(sum) + (small - (sum - 1)) / sum);
  }
}

inline bool all_within(const double* values, int count, double lowest, double highest) {
  std::int64_t inside = 0;
  for (int i = 0; i < count; ++i)
    inside += static_cast<std::int64_t>(values[i] >= lowest) &
              static_cast<std::int64_t>(values[i] <= highest);
  return inside == count;
}

}  // namespace
}  // namespace eigenbayes::detail
