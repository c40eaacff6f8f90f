#pragma once

#include <cmath>
#include <numbers>

namespace eigenbayes::detail {

/// Weyl's law: the number of Laplacian eigenvalues below k^2 grows like (k / spacing)^dim.
struct WeylLaw {
  int dim;
  double measure;

  double spacing() const {
    const double unit_ball = std::pow(std::numbers::pi, dim / 2.0) / std::tgamma(dim / 2.0 + 1);
    return 2 * std::numbers::pi / std::pow(unit_ball * measure, 1.0 / dim);
  }
  /// The leading term alone.
  double eigenvalue(double index) const {
    return std::pow(spacing() * std::pow(index, 1.0 / dim), 2);
  }
  /// With the second term for a compact domain whose boundary is fixed. It lies between those of
  /// the disc and the square (0.50, 0.56), or the ball and the cube (0.49, 0.60).
  double wavenumber(double index) const {
    return spacing() * (std::pow(index, 1.0 / dim) + (dim == 1 ? 0 : dim == 2 ? 0.53 : 0.52));
  }
};

}  // namespace eigenbayes::detail
