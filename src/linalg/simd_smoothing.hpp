#pragma once

#include "linalg/simd.hpp"

namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

inline void smoothing_step(SmoothingBlocks blocks, double memory, double step) {
  const auto [rows, width, jacobi, image, residual, direction, solution] = blocks;
  if (width == 1) {
    for (int i = 0; i < rows; ++i) {
      residual[i] -= image[i];
      direction[i] = memory * direction[i] + step * jacobi[i] * residual[i];
      solution[i] += direction[i];
    }
    return;
  }
  for (Offset i = 0, at = 0; i < rows; ++i) {
    for (int j = 0; j < width; j += lanes, at += lanes) {
      Row left = Row::load(residual + at);
      left.subtract(1.0, Row::load(image + at));
      left.store(residual + at);
      Row change = Row::load(direction + at) * memory;
      change.add(step * jacobi[i], left);
      change.store(direction + at);
      change.add(1.0, Row::load(solution + at));
      change.store(solution + at);
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
