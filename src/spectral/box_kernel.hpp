#pragma once

#include "fem/walls.hpp"

namespace eigenbayes::detail {

/// The heat kernel of a box after this time, between the box's origin and y. It is a product over
/// the axes of sums over mirror images.
double box_heat_kernel(const LocalBox& box, int dim, const Point& y, double time);

/// The kernel of (A / unit)^-alpha = integral of u^(alpha - 1) exp(-u A / unit) du / Gamma(alpha),
/// for A = -Laplacian + shift, with the integral ended at a short time. What is left has a short
/// range, so it feels only the nearest walls. alpha must exceed dim / 2.
class ShortTimeKernel {
 public:
  ShortTimeKernel(int dim, double alpha, double shift, double unit, double last_time);

  /// The distance beyond which it is below 1e-7 of its peak.
  double range() const { return 8 * std::sqrt(last_time_); }
  double operator()(const LocalBox& box, const Point& y) const;

 private:
  int dim_;
  double last_time_;
  /// A quadrature rule with positive weights, so that the kernel is positive definite too.
  Vector times_;
  Vector weights_;
};

}  // namespace eigenbayes::detail
