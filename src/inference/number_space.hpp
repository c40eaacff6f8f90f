#pragma once

#include <functional>

#include "core/matrix.hpp"
#include "inference/number_prior.hpp"

namespace eigenbayes::detail {

/// The log likelihood at each row of standard normal coordinates. NaN counts as minus infinity.
using LogLikelihoods = std::function<Vector(ConstView z)>;

namespace integrator {

/// Working coordinates u for some numbers, in which each prior has its median at 0 and a width of
/// about 1. They are logarithms for numbers that are plausibly positive, because what physics
/// leaves ambiguous is mostly a product, and its ridge is then straight whatever the priors.
class Space {
 public:
  /// Tries a negative value of each number that has a normal prior with a positive mean, with the
  /// others at `start`, to learn whether the likelihood rules those out.
  Space(std::span<const Number> numbers, const LogLikelihoods& likelihoods, const Vector& start);

  int size() const { return static_cast<int>(axes_.size()); }
  const Number& number(int j) const { return axes_[j].number; }
  /// The derivative of the value's logarithm by u, or 0 if u is not a logarithm.
  double log_scale(int j) const { return axes_[j].logarithmic ? axes_[j].scale : 0; }

  double value(int j, double u) const;
  /// The value of number j at each row of working coordinates.
  Vector values(int j, ConstView points) const;
  double z(int j, double u) const { return number(j).prior.coordinate(value(j, u)); }
  Vector to_z(std::span<const double> u) const;
  Matrix to_z(ConstView points) const;
  Vector from_z(std::span<const double> z) const;

  /// The logarithm of the prior's density in u.
  double log_prior(std::span<const double> u) const;

  /// dz/du, and a positive stand-in for the second derivative of z^2 / 2 by u.
  struct Stretch {
    Vector slope, curvature;
  };
  Stretch stretch(std::span<const double> u) const;

 private:
  struct Axis {
    Number number;
    double median;
    double scale;
    bool logarithmic;
    /// Below this share of the median, a logarithm goes on as its tangent, to reach negative
    /// values.
    double knee;
  };
  /// The derivative of the value by u.
  double slope(int j, double value) const;

  std::vector<Axis> axes_;
};

/// A logarithm at each row of working coordinates, finite or minus infinity.
using LogFunction = std::function<Vector(ConstView points)>;

/// The likelihoods in working coordinates. Points outside the prior's range cost no evaluation.
LogFunction in_space(const Space& space, const LogLikelihoods& likelihoods);

/// A matrix with these rows.
Matrix stacked(std::span<const Vector> rows);
inline Vector to_vector(std::span<const double> row) { return {row.begin(), row.end()}; }

}  // namespace integrator
}  // namespace eigenbayes::detail
