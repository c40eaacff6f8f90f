#pragma once

#include <memory>

#include "mesh/point.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/square_root.hpp"

namespace eigenbayes::detail {

struct MaternOptions {
  double nu = 1.5;
  double length = 1;
  double sd = 1;
};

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
/// The same, from the `kernel_for` that share.
MaternFactor matern_factor(std::span<const Point> points, const MaternOptions& options,
                           const MaternKernel& kernel, double neglected);
MaternKernel kernel_for(double nu, double length, double neglected);
/// Rounding hides a smaller share of the variance.
constexpr double least_neglected = 1e-12;

/// The best linear prediction of a field of unit variance at one point, from some others.
struct Kriging {
  Vector weights;
  double sd;  ///< of what is left
};
/// From the `group` of the `points`. Each value has the variance `nugget` of its own.
Kriging krige(const Point& x, std::span<const Point> points, std::span<const int> group,
              const MaternKernel& kernel, double nugget);
/// The same from the correlations of the group and then of x, below the diagonal.
Kriging krige(Matrix correlations, double nugget);
/// How many of the nearest points screen off the rest.
int kriging_neighbours(int dim, double nu);
double kriging_nugget(double neglected);
/// Whether that blurs a point with this sd, given the earlier points of a field of unit variance.
bool is_near_nugget(double sd, double neglected);

}  // namespace eigenbayes::detail
