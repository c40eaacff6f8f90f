#pragma once

#include <array>
#include <functional>
#include <vector>

#include "fem/interval.hpp"
#include "fem/operation.hpp"

// Interval arithmetic with derivatives (Moore, Kearfott and Cloud 2009), which also notes each
// place in a formula where it may do something that a few sample points would miss.
namespace eigenbayes::detail {

using Gradient = std::array<Interval, 3>;

/// The range of the derivative along a direction.
inline Interval along(const Gradient& gradient, const Point& direction) {
  return direction[0] * gradient[0] + direction[1] * gradient[1] + direction[2] * gradient[2];
}

/// The sum of the components' magnitudes, which bounds the slope in any direction.
inline double steepest(const Gradient& gradient) {
  return gradient[0].magnitude() + gradient[1].magnitude() + gradient[2].magnitude();
}

/// Where a function is enclosed: the points of `box` that lie within `margin` of the convex hull of
/// the corners, along each axis. Without corners it is the whole box.
struct Hull {
  Hull() = default;
  explicit Hull(const Box& whole) : box(whole), centre(0.5 * (whole.lower + whole.upper)) {}
  /// `points` are at most eight.
  Hull(std::span<const Point> points, double bulge);

  Box box;
  Point centre{};
  std::array<Point, 8> corners{};
  int corner_count = 0;
  double margin = 0;
  /// A switch that lies no deeper than this inside counts as outside, as one on a side should.
  double slack = 0;
};

/// Something in a hull that quadrature cannot be trusted to notice.
struct Feature {
  enum class Kind : std::uint8_t {
    front,        ///< a jump or a kink, where a comparison, abs, min, max, sign or floor switches
    peak,         ///< a smooth change that is much narrower than the hull, or an oscillation
    singularity,  ///< a pole or a branch point
    unknown,      ///< a function that can only be sampled
  };

  Kind kind = Kind::unknown;
  /// A bound on how much it changes the function.
  double size = infinity;
  /// The feature follows the level sets of a function with this gradient.
  Gradient normal{};
  /// Of a peak: roughly, the hull's size over the largest on which samples would see it.
  double sharpness = 0;
  /// A front is the zero set of a function with this value at the hull's centre and this gradient.
  /// The value is NaN if no continuous function is known.
  double level = NAN;
  Gradient slope{};

  bool is_plane() const {
    return !std::isnan(level) && slope[0].width() + slope[1].width() + slope[2].width() == 0;
  }
};

/// What is known of a function throughout a hull.
struct Enclosure {
  /// It holds every value but NaN. Both ends are NaN if all the values are.
  Interval range;
  double centre = 0;  ///< the value at the hull's centre
  Gradient slope{};   ///< wherever the function has one
  /// The gradient of the innermost function of which this one is a function: of r, for
  /// abs(r - 1). It keeps its sign across a ridge, where the slope does not.
  Gradient normal{};
  bool is_continuous = true;
  bool may_be_undefined = false;
  std::vector<Feature> features;

  static Enclosure constant(double value) { return {Interval::at(value), value}; }
  static Enclosure coordinate(int axis, const Hull& hull);
  /// A function that is smooth, and of which only the range is known.
  static Enclosure smooth(Interval range);

  bool is_constant() const {
    return std::isnan(range.lower) || (range.lower == range.upper && !may_be_undefined);
  }
  bool has(Feature::Kind kind) const;
};

Enclosure enclose(Operation operation, Enclosure a, const Hull& hull);
Enclosure enclose(Operation operation, Enclosure a, Enclosure b, const Hull& hull);
/// For a condition that is not constant.
Enclosure enclose_selection(Enclosure condition, Enclosure then, Enclosure otherwise);
/// For a function that rises, is convex or concave, and bends no faster than exp, as links do.
Enclosure enclose_rising(const std::function<double(double)>& function, Enclosure a,
                         const Hull& hull);

}  // namespace eigenbayes::detail
