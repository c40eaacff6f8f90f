#include "priors/matern_kernel.hpp"

#include <numeric>

#include "inference/link.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {
namespace {

// The table is even in the logarithm of (r / length)^2, where the correlation is smooth for any nu.
constexpr double first_log = -46;     // r = 1e-10 lengths
constexpr double log_spacing = 0.03;  // a cubic's error goes as its fourth power
constexpr double precise_log_spacing = 0.015;
/// The table ends at this correlation, which is rounding beside 1.
constexpr double least_correlation = 1e-14;
/// Keeps exp() clear of subnormal numbers, which are slow.
constexpr double least_exponent = -600;

/// The polynomial through eight entries, at the share t of the way from the fourth to the fifth.
double through_eight(const double* entries, double t) {
  constexpr std::array weights{-1.0, 7.0, -21.0, 35.0, -35.0, 21.0, -7.0, 1.0};
  constexpr double factorial = 5040;
  double sum = 0;
  double product = 1;
  for (int i = 0; i < std::ssize(weights); ++i) {
    // Differences keep the rounding small where the correlation is near 1.
    sum = sum * (t + 3 - i) + product * weights[i] * (entries[i] - entries[3]);
    product *= t + 3 - i;
  }
  return entries[3] + sum / factorial;
}

}  // namespace

// The correlation is the mean of exp(-s^2 / 4g) for g ~ Gamma(nu). The trapezoidal rule in log g
// converges exponentially, and unlike K_nu it cannot overflow.
MaternKernel::MaternKernel(double nu, double length, bool is_precise)
    : first_logarithm_(first_log + 2 * std::log(length)), is_precise_(is_precise) {
  // In t = log(g / nu) the density goes as exp(nu (t - e^t)). The spacing resolves its peak, of
  // width 1 / sqrt(nu), and the ends leave out only tails that are negligible within the table.
  const double spacing = std::min(0.3, 0.6 / std::sqrt(nu));
  const double lowest = std::max(first_log - 5, -25 / nu - 8 / std::sqrt(nu));
  const double highest = std::log(1 + 9 / std::sqrt(nu) + 40 / nu);
  Vector weights;
  Vector rates;
  for (int k = 0; highest - k * spacing > lowest; ++k) {
    const double t = highest - k * spacing;  // log(g / nu)
    weights.push_back(spacing * std::exp(nu * (t + std::log(nu) - std::exp(t)) - std::lgamma(nu)));
    rates.push_back(std::exp(-t) / 2);
  }
  if (is_precise && nu >= 1) {  // What the rule misses of 1 would be white noise.
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
  }
  const double step = is_precise ? precise_log_spacing : log_spacing;
  Vector terms(rates.size());
  while (table_.empty() || table_.back() > least_correlation) {
    const double squared = std::exp(first_log + step * static_cast<double>(table_.size()));
    for (std::size_t k = 0; k < rates.size(); ++k)
      terms[k] = std::max(-squared * rates[k], least_exponent);
    apply_link(Link::exp, terms);
    table_.push_back(dot(weights, terms));
  }
}

inline double MaternKernel::at_logarithm(double of_square) const {
  const double place =
      (of_square - first_logarithm_) * (is_precise_ ? 1 / precise_log_spacing : 1 / log_spacing);
  const int reach = is_precise_ ? 4 : 2;
  if (!(place >= reach - 1)) return 1;
  if (place >= static_cast<double>(std::ssize(table_) - reach)) return 0;
  const auto k = static_cast<int>(place);
  const double t = place - k;
  if (is_precise_) return through_eight(&table_[k - 3], t);
  // The cubic through the four nearest entries.
  return t * (t - 1) * ((t + 1) * table_[k + 2] - (t - 2) * table_[k - 1]) * (1.0 / 6) +
         (t + 1) * (t - 2) * ((t - 1) * table_[k] - t * table_[k + 1]) / 2;
}

double MaternKernel::operator()(const Point& a, const Point& b) const {
  return at_logarithm(std::log(inner(a - b, a - b)));
}

void MaternKernel::apply(std::span<double> squares) const {
  kernels().logarithm(squares.data(), static_cast<int>(squares.size()));
  for (double& value : squares) value = at_logarithm(value);
}

}  // namespace eigenbayes::detail
