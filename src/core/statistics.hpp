#pragma once

namespace eigenbayes::detail {

double normal_cdf(double x);
double normal_quantile(double probability);

/// The value that a chi-squared variable exceeds with this probability.
double chi_squared_upper_quantile(double degrees, double probability);
/// The probability that a ratio of two variances, with these degrees of freedom, exceeds `ratio`.
double variance_ratio_tail(double ratio, double upper_degrees, double lower_degrees);

}  // namespace eigenbayes::detail
