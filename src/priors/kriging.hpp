#pragma once

#include "priors/matern_kernel.hpp"

namespace eigenbayes::detail {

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

// Below, `neglected` is the share of the variance that a prior may leave out.

/// Rounding hides a smaller share.
constexpr double least_neglected = 1e-12;
double kriging_nugget(double neglected);
/// Whether that blurs a point with this sd, given the earlier points of a field of unit variance.
bool is_near_nugget(double sd, double neglected);
/// A kernel whose own error is below that nugget.
MaternKernel kernel_for(double nu, double length, double neglected);

}  // namespace eigenbayes::detail
