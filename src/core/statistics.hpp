#pragma once

namespace eigenbayes::detail {

double normal_cdf(double x);
double normal_quantile(double probability);

/// The value that a chi-squared variable exceeds with this probability.
double chi_squared_upper_quantile(double degrees, double probability);

}  // namespace eigenbayes::detail
