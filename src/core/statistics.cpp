#include "core/statistics.hpp"

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <numbers>

namespace eigenbayes::detail {
namespace {

// Boost would otherwise work in long double, which is several times slower.
using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

}  // namespace

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

double normal_quantile(double probability) {
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, InDouble());
}

double chi_squared_upper_quantile(double degrees, double probability) {
  return 2 * boost::math::gamma_q_inv(degrees / 2, probability, InDouble());
}

double variance_ratio_tail(double ratio, double upper_degrees, double lower_degrees) {
  return boost::math::ibeta(lower_degrees / 2, upper_degrees / 2,
                            lower_degrees / (lower_degrees + upper_degrees * ratio), InDouble());
}

}  // namespace eigenbayes::detail
