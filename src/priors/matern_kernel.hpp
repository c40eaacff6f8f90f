#pragma once

#include "core/matrix.hpp"
#include "mesh/point.hpp"

namespace eigenbayes::detail {

struct MaternOptions {
  double nu = 1.5;
  double length = 1;
  double sd = 1;
};

/// The Matérn correlation 2^(1 - nu) / Gamma(nu) s^nu K_nu(s), with s = sqrt(2 nu) r / length,
/// interpolated from a table to about 1e-8, or if `is_precise` to about 1e-14 at twice the cost.
class MaternKernel {
 public:
  MaternKernel(double nu, double length, bool is_precise = false);

  double operator()(const Point& a, const Point& b) const;
  /// Turns squared distances into correlations, several times as fast.
  void apply(std::span<double> squares) const;

 private:
  double at_logarithm(double of_square) const;

  double first_logarithm_;  ///< of the squared distance at which the table begins
  bool is_precise_;
  Vector table_;
};

}  // namespace eigenbayes::detail
