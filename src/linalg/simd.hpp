#pragma once

#include "linalg/kernels.hpp"

#define UNROLLED _Pragma("GCC unroll 16")

// For kernels_simd.cpp alone: everything here has internal linkage, because it is compiled for a
// different instruction set each time.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces)

#if defined(__AVX512F__)
inline constexpr int register_lanes = 8;
#elif defined(__AVX2__)
inline constexpr int register_lanes = 4;
#else
inline constexpr int register_lanes = 2;
#endif

using Offset = std::int64_t;

/// How many numbers ahead of its use the factor is fetched from memory.
inline constexpr int prefetch_distance = 512;

template <int Lanes>
struct Registers {
  // GCC would drop the attribute from a dependent alias.
  typedef double Aligned __attribute__((vector_size(8 * Lanes)));
  typedef Aligned Unaligned __attribute__((aligned(8), may_alias));
  typedef float Floats __attribute__((vector_size(4 * Lanes), aligned(4), may_alias));
};
using Register = Registers<register_lanes>::Aligned;

/// `Count` numbers held in vector registers.
template <int Count>
struct Pack {
  static constexpr int each = Count < register_lanes ? Count : register_lanes;
  static constexpr int registers = Count / each;
  typename Registers<each>::Aligned part[registers];

  static Pack load(const double* from) {
    Pack pack;
    UNROLLED for (int r = 0; r < registers; ++r) {
      pack.part[r] = reinterpret_cast<const typename Registers<each>::Unaligned*>(from)[r];
    }
    return pack;
  }
  static Pack load(const float* from) {
    Pack pack;
    UNROLLED for (int r = 0; r < registers; ++r) {
      pack.part[r] = __builtin_convertvector(
          reinterpret_cast<const typename Registers<each>::Floats*>(from)[r],
          typename Registers<each>::Aligned);
    }
    return pack;
  }
  void store(double* to) const {
    UNROLLED for (int r = 0; r < registers; ++r) {
      reinterpret_cast<typename Registers<each>::Unaligned*>(to)[r] = part[r];
    }
  }
  void add(const Pack& factors, const Pack& other) {
    UNROLLED for (int r = 0; r < registers; ++r) part[r] += factors.part[r] * other.part[r];
  }
  void subtract(const Pack& factors, const Pack& other) {
    UNROLLED for (int r = 0; r < registers; ++r) part[r] -= factors.part[r] * other.part[r];
  }
  void add(double factor, const Pack& other) {
    UNROLLED for (int r = 0; r < registers; ++r) part[r] += factor * other.part[r];
  }
  void subtract(double factor, const Pack& other) {
    UNROLLED for (int r = 0; r < registers; ++r) part[r] -= factor * other.part[r];
  }
  Pack operator*(const Pack& other) const {
    Pack pack;
    UNROLLED for (int r = 0; r < registers; ++r) pack.part[r] = part[r] * other.part[r];
    return pack;
  }
  Pack operator+(const Pack& other) const {
    Pack pack;
    UNROLLED for (int r = 0; r < registers; ++r) pack.part[r] = part[r] + other.part[r];
    return pack;
  }
  Pack operator-(const Pack& other) const {
    Pack pack;
    UNROLLED for (int r = 0; r < registers; ++r) pack.part[r] = part[r] - other.part[r];
    return pack;
  }
  Pack operator*(double factor) const {
    Pack pack;
    UNROLLED for (int r = 0; r < registers; ++r) pack.part[r] = factor * part[r];
    return pack;
  }
  double operator[](int i) const { return part[i / each][i % each]; }
};

/// A vector of one number would be kept in memory.
template <>
struct Pack<1> {
  double value;

  static Pack load(const double* from) { return {*from}; }
  static Pack load(const float* from) { return {*from}; }
  void store(double* to) const { *to = value; }
  /// Rounds as a register's lane does. Left to itself, the compiler fuses only some such sums.
  void add(double factor, const Pack& other) {
#if defined(__FMA__)
    value = __builtin_fma(factor, other.value, value);
#else
    value += factor * other.value;
#endif
  }
  Pack operator*(double factor) const { return {factor * value}; }
};

template <int Value>
struct Constant {
  static constexpr int value = Value;
};

/// Calls `visit` with a Constant of this value, which lies between 1 and `Most`.
template <int Most, class Visit>
[[gnu::always_inline]] inline void with_constant(int value, const Visit& visit) {
  if constexpr (Most > 1) {
    if (value < Most) return with_constant<Most - 1>(value, visit);
  }
  visit(Constant<Most>());
}

/// Covers a block's columns with strips, and calls `visit` with each one's width and first column.
template <class Visit>
inline void for_each_strip(int width, const Visit& visit) {
  int first = 0;
  for (; first + 2 * lanes <= width; first += 2 * lanes) visit(Constant<2 * lanes>(), first);
  for (; first + lanes <= width; first += lanes) visit(Constant<lanes>(), first);
  for (; first + batch_width <= width; first += batch_width) visit(Constant<batch_width>(), first);
  for (; first < width; ++first) visit(Constant<1>(), first);
}

/// One row of a panel.
using Row = Pack<lanes>;

/// Interleaves runs of `Run` numbers of two registers: the even runs go to `a`, the odd ones to
/// `b`.
template <int Run>
[[gnu::always_inline]] inline void interleave(Register& a, Register& b) {
  constexpr auto pick = [](int i, int odd) {
    return (i & Run) == 0 ? i + odd * Run : register_lanes + i - Run + odd * Run;
  };
#if defined(__AVX512F__)
#define PICKS(odd)                                                                    \
  pick(0, odd), pick(1, odd), pick(2, odd), pick(3, odd), pick(4, odd), pick(5, odd), \
      pick(6, odd), pick(7, odd)
#elif defined(__AVX2__)
#define PICKS(odd) pick(0, odd), pick(1, odd), pick(2, odd), pick(3, odd)
#else
#define PICKS(odd) pick(0, odd), pick(1, odd)
#endif
  const Register even = __builtin_shufflevector(a, b, PICKS(0));
  b = __builtin_shufflevector(a, b, PICKS(1));
  a = even;
#undef PICKS
}

/// One of the three stages of a transposition, between row i and row i + Run.
template <int Run>
[[gnu::always_inline]] inline void exchange(Row& upper, Row& lower) {
  UNROLLED for (int r = 0; r < Row::registers; ++r) {
    if constexpr (Run < register_lanes) {
      interleave<Run>(upper.part[r], lower.part[r]);
    } else if ((r & Run / register_lanes) == 0) {
      const Register moved = upper.part[r + Run / register_lanes];
      upper.part[r + Run / register_lanes] = lower.part[r];
      lower.part[r] = moved;
    }
  }
}

[[gnu::always_inline]] inline void transpose(Row (&rows)[lanes]) {
  UNROLLED for (int i = 0; i < lanes; i += 2) exchange<1>(rows[i], rows[i + 1]);
  UNROLLED for (int i = 0; i < 4; ++i) exchange<2>(rows[i + (i & 2)], rows[i + (i & 2) + 2]);
  UNROLLED for (int i = 0; i < 4; ++i) exchange<4>(rows[i], rows[i + 4]);
}

/// The sum of each row, which costs less than half as many shuffles as a transposition.
[[gnu::always_inline]] inline Row row_sums(Row (&rows)[lanes]) {
  UNROLLED for (int i = 0; i < lanes; i += 2) {
    exchange<1>(rows[i], rows[i + 1]);
    rows[i].add(1.0, rows[i + 1]);
  }
  UNROLLED for (int i = 0; i < lanes; i += 4) {
    exchange<2>(rows[i], rows[i + 2]);
    rows[i].add(1.0, rows[i + 2]);
  }
  exchange<4>(rows[0], rows[4]);
  rows[0].add(1.0, rows[4]);
  return rows[0];
}

}  // namespace
}  // namespace eigenbayes::detail
