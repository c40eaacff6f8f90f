#pragma once

#include "core/matrix.hpp"
#include "mesh/point.hpp"

namespace eigenbayes::detail {

/// The Matérn correlation 2^(1 - nu) / Gamma(nu) s^nu K_nu(s), with s = sqrt(2 nu) r / length,
/// interpolated from a table to about 1e-8.
class MaternKernel {
 public:
  MaternKernel(double nu, double length);

  double operator()(const Point& a, const Point& b) const;

 private:
  double inverse_square_length_;
  Vector table_;
};

}  // namespace eigenbayes::detail
