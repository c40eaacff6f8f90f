#include "inference/number_prior.hpp"

#include <cmath>
#include <numbers>

#include "core/error.hpp"
#include "core/statistics.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double normal_peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

}  // namespace

NumberPrior NumberPrior::log_normal(double median, double factor) {
  if (!(median > 0 && factor > 1 && std::isfinite(median + factor))) {
    refuse("a log-normal prior needs a positive median and a factor above 1, not {} and {}", median,
           factor);
  }
  return {Kind::log_normal, median, std::log(factor)};
}

NumberPrior NumberPrior::normal(double mean, double sd) {
  if (!(sd > 0 && std::isfinite(mean + sd)))
    refuse("a normal prior needs a finite mean and a positive sd, not {} and {}", mean, sd);
  return {Kind::normal, mean, sd};
}

NumberPrior NumberPrior::uniform(double lower, double upper) {
  if (!(lower < upper && std::isfinite(upper - lower)))
    refuse("a uniform prior needs finite ends, the lower one first, not {} and {}", lower, upper);
  return {Kind::uniform, lower, upper - lower};
}

double NumberPrior::value(double z) const {
  if (is_normal()) return origin_ + scale_ * z;
  if (is_uniform()) return origin_ + scale_ * normal_cdf(z);
  return origin_ * std::exp(scale_ * z);
}

double NumberPrior::slope(double z) const {
  if (is_normal()) return scale_;
  if (is_uniform()) return scale_ * normal_peak * std::exp(-z * z / 2);
  return scale_ * value(z);
}

double NumberPrior::coordinate(double value) const {
  if (!is_normal() && !is_uniform())
    return value <= 0 ? -HUGE_VAL : std::log(value / origin_) / scale_;
  const double scaled = (value - origin_) / scale_;
  if (is_normal() || std::isnan(scaled)) return scaled;
  if (scaled <= 0) return -HUGE_VAL;
  return scaled >= 1 ? HUGE_VAL : normal_quantile(scaled);
}

double NumberPrior::density(double value) const { return std::exp(log_density(value)); }

double NumberPrior::log_density(double value) const {
  if (is_uniform()) {
    const double scaled = (value - origin_) / scale_;
    return scaled > 0 && scaled < 1 ? -std::log(scale_) : -HUGE_VAL;
  }
  const double z = coordinate(value);
  if (!std::isfinite(z)) return -HUGE_VAL;
  return std::log(normal_peak / (is_normal() ? scale_ : scale_ * value)) - z * z / 2;
}

}  // namespace eigenbayes::detail
