#pragma once

#include <cstdint>
#include <string>

namespace eigenbayes::detail {

/// The prior of one number, as an increasing function of a standard normal coordinate z.
class NumberPrior {
 public:
  /// One standard deviation multiplies the value by `factor`.
  static NumberPrior log_normal(double median, double factor);
  static NumberPrior normal(double mean, double sd);
  static NumberPrior uniform(double lower, double upper);

  double value(double z) const;
  /// The derivative of `value`.
  double slope(double z) const;
  /// The inverse of `value`. It is infinite at the ends of the prior's range and beyond them.
  double coordinate(double value) const;

  double density(double value) const;
  double log_density(double value) const;

  bool is_normal() const { return kind_ == Kind::normal; }
  bool is_uniform() const { return kind_ == Kind::uniform; }
  /// Whether the prior rules out negative values.
  bool is_positive() const { return !is_normal() && origin_ >= 0; }

 private:
  enum class Kind : std::uint8_t { log_normal, normal, uniform };
  NumberPrior(Kind kind, double origin, double scale)
      : kind_(kind), origin_(origin), scale_(scale) {}

  Kind kind_;
  double origin_;  ///< the median, the mean or the lower end
  double scale_;   ///< the factor's logarithm, the sd or the width
};

struct Number {
  std::string name;
  NumberPrior prior;
};

}  // namespace eigenbayes::detail
