#pragma once

#include <algorithm>
#include <cmath>

#include "mesh/point.hpp"

namespace eigenbayes::detail {

/// A closed range of numbers, whose ends may be infinite. Arithmetic on it holds every result of
/// the same arithmetic on its members, since rounding to nearest is monotonic.
struct Interval {
  double lower = 0;
  double upper = 0;

  static Interval at(double value) { return {value, value}; }
  static Interval between(double a, double b) { return {std::min(a, b), std::max(a, b)}; }
  static Interval whole_line() { return {-infinity, infinity}; }

  double width() const { return lower == upper ? 0 : upper - lower; }
  double middle() const { return (lower + upper) / 2; }
  bool contains(double value) const { return lower <= value && value <= upper; }
  bool is_zero() const { return lower == 0 && upper == 0; }
  /// The largest and the least absolute value.
  double magnitude() const { return std::max(-lower, upper); }
  double mignitude() const { return std::max({0.0, lower, -upper}); }
};

/// A product in which zero times infinity is zero, as the limit of finite bounds is.
inline double bounded_product(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

inline Interval join(Interval a, Interval b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}

inline Interval operator-(Interval a) { return {-a.upper, -a.lower}; }

inline Interval operator+(Interval a, Interval b) {
  const Interval sum{a.lower + b.lower, a.upper + b.upper};
  return sum.lower <= sum.upper ? sum : Interval::whole_line();
}

inline Interval operator-(Interval a, Interval b) { return a + -b; }

inline Interval operator*(double factor, Interval a) {
  return Interval::between(bounded_product(factor, a.lower), bounded_product(factor, a.upper));
}

inline Interval operator*(Interval a, Interval b) {
  return b.is_zero() ? b : join(a.lower * b, a.upper * b);
}

inline Interval operator/(Interval a, Interval b) {
  if (a.is_zero()) return a;
  if (b.lower == 0 && b.upper > 0) return a * Interval{1 / b.upper, infinity};
  if (b.upper == 0 && b.lower < 0) return a * Interval{-infinity, 1 / b.lower};
  if (b.contains(0)) return Interval::whole_line();
  if (std::isinf(b.magnitude())) return a * Interval{1 / b.upper, 1 / b.lower};
  return join(Interval::between(a.lower / b.lower, a.lower / b.upper),
              Interval::between(a.upper / b.lower, a.upper / b.upper));
}

inline Interval abs(Interval a) { return {a.mignitude(), a.magnitude()}; }

inline Interval square(Interval a) {
  return {a.mignitude() * a.mignitude(), a.magnitude() * a.magnitude()};
}

}  // namespace eigenbayes::detail
