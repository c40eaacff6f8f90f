#pragma once

#include "linalg/simd.hpp"

// The products of a GridSolver.
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

/// A batch's entries on two neighbouring lines, which fill a register in single precision.
using LinePair = Registers<2 * batch_width>::Floats;

template <int Rows>
inline void turn_tile(const float* matrix, Offset size, Offset rest, const float* in, float* out) {
  using Line = Registers<batch_width>::Floats;
  constexpr int pairs = grid_lines / 2;
  LinePair sums[pairs][Rows] = {};
  for (int k = 0; k < size; ++k, in += rest * batch_width) {
    UNROLLED for (int i = 0; i < Rows; ++i) {
      UNROLLED for (int p = 0; p < pairs; ++p) {
        sums[p][i] += matrix[i * size + k] * reinterpret_cast<const LinePair*>(in)[p];
      }
    }
  }
  UNROLLED for (int p = 0; p < pairs; ++p) {
    Line* const first = reinterpret_cast<Line*>(out) + 2 * size * p;
    UNROLLED for (int i = 0; i < Rows; ++i) {
      first[i] = __builtin_shufflevector(sums[p][i], sums[p][i], 0, 1, 2, 3);
      first[size + i] = __builtin_shufflevector(sums[p][i], sums[p][i], 4, 5, 6, 7);
    }
  }
}

inline void turn_grid(const float* matrix, int size, int rest, const float* in, float* out) {
  constexpr int rows = 4;  // whose sums, with an entry of each line, fill the registers
  for (Offset r = 0; r < rest; r += grid_lines) {
    for (int i = 0; i < size; i += rows) {
      with_constant<rows>(size - i, [&](auto count) {
        turn_tile<decltype(count)::value>(matrix + Offset{i} * size, size, rest,
                                          in + r * batch_width, out + (r * size + i) * batch_width);
      });
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
