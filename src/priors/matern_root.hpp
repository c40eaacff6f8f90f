#pragma once

#include <memory>

#include "mesh/point.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/square_root.hpp"

namespace eigenbayes::detail {

/// A square root of the Matérn covariance between some points. It needs no boundary condition, so
/// the field is stationary up to the boundary. The first coordinates are the coarsest scales.
///
/// Where a few hundred coordinates leave at most the share `neglected` of the variance anywhere,
/// it is a pivoted Cholesky factor. Otherwise each point is conditioned on its nearest
/// predecessors in maximin order (Vecchia), which takes time and memory linear in the points.
std::unique_ptr<SquareRoot> matern_root(std::span<const Point> points, const MaternOptions& options,
                                        double neglected);

struct MaternFactor {
  std::unique_ptr<SquareRoot> root;
  /// Whether the points have detail so slight that it is cut off, or that a nugget blurs it.
  bool is_blurred;
};
/// The same, with the kernel that kernel_for() gives for `neglected`.
MaternFactor matern_factor(std::span<const Point> points, const MaternOptions& options,
                           const MaternKernel& kernel, double neglected);

}  // namespace eigenbayes::detail
