#pragma once

#include "inference/number_cloud.hpp"

namespace eigenbayes::detail::integrator {

/// Interpolation between scattered points by a polyharmonic spline, which has no length to tune: a
/// polynomial, plus a multiple of r^power about each point. Distances r are in a Gaussian's sds.
class Spline {
 public:
  struct Form {
    int power;   ///< odd
    int degree;  ///< of the polynomial, at least (power - 1) / 2
    /// Whether to favour a sum of functions of one coordinate each.
    bool additive = false;

    /// The polynomial's.
    int terms(int dimension) const;
  };

  Spline(const Normal& frame, ConstView centres, Form form);

  struct Fit {
    Vector coefficients;
    /// Each centre's value, less what the others would predict for it (Rippa 1999).
    Vector surprises;
  };
  /// For values at the centres.
  Fit fit(std::span<const double> values) const;
  Vector evaluate(std::span<const double> coefficients, ConstView points) const;
  /// The matrix that takes values at the centres to values at the points.
  Matrix weights(ConstView points) const;

 private:
  /// Rows of whitened coordinates, followed for an additive form by standardised ones.
  Matrix placed(ConstView points) const;
  void fill_basis(std::span<const double> place, std::span<double> basis) const;

  Normal frame_;
  Form form_;
  Matrix centres_;  ///< placed, with a column for each
  /// Each monomial after the constant is an earlier one times a coordinate.
  std::vector<std::pair<int, int>> monomials_;
  Matrix system_, inverse_;
};

}  // namespace eigenbayes::detail::integrator
