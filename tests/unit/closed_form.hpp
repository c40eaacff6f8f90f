#pragma once

#include "core/statistics.hpp"
#include "eigenbayes/estimate.hpp"
#include "support.hpp"

namespace eigenbayes::detail {

/// How many standard errors a Monte Carlo estimate may miss by. Chance alone does so 7 times in a
/// million.
inline constexpr double standard_errors = 4.5;

struct Moments {
  double mean = 0;
  double sd = 0;
  double kurtosis = 3;
};

/// The posterior of u ~ N(0, C) given y = G u + e with e ~ N(0, diag(sigma)^2). It is worked out
/// among the readings, from S = G C G' + diag(sigma)^2, whereas the program works among the
/// unknowns.
class ClosedForm {
 public:
  ClosedForm(const Matrix& forward, Matrix covariance, const Vector& sigma, Vector data)
      : covariance_(std::move(covariance)),
        cross_(product(forward, covariance_)),
        data_(std::move(data)) {
    Matrix spread = product(cross_, forward, Op::plain, Op::transposed);
    for (int i = 0; i < spread.rows(); ++i) spread(i, i) += sigma[i] * sigma[i];
    precision_ = inverse(spread);
    EXPECT_TRUE(cholesky(spread));
    log_evidence_ = -dot(data_, product(precision_, data_)) / 2;
    for (int i = 0; i < spread.rows(); ++i)
      log_evidence_ -= std::log(std::sqrt(2 * pi) * spread(i, i));
  }

  /// S^-1 G C form, whose product with y is the posterior mean of form . u
  Vector gain(std::span<const double> form) const {
    return product(precision_, product(cross_, form));
  }

  /// The posterior of offset + form . u
  Moments of(std::span<const double> form, double offset = 0) const {
    const Vector weights = gain(form);
    return {offset + dot(weights, data_),
            std::sqrt(dot(form, product(covariance_, form)) - dot(weights, product(cross_, form)))};
  }

  double log_evidence() const { return log_evidence_; }

 private:
  Matrix covariance_;
  Matrix cross_;
  Vector data_;
  Matrix precision_;
  double log_evidence_;
};

inline Matrix tabulated(int rows, int cols, const std::function<double(int, int)>& entry) {
  Matrix matrix(rows, cols);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) matrix(i, j) = entry(i, j);
  }
  return matrix;
}

/// Allows `slack` standard deviations, and the Monte Carlo error where the estimate has one. From n
/// independent draws that is sd / sqrt(n) for the mean, and sd sqrt((kurtosis - 1) / 4n) for the
/// sd.
inline void expect_moments(const Estimate& found, const Moments& exact, double slack) {
  double of_mean = slack;
  double of_sd = slack;
  if (const auto& checks = found.diagnostics) {
    of_mean += standard_errors / std::sqrt(checks->ess);
    of_sd += standard_errors * std::sqrt((exact.kurtosis - 1) / 4 / checks->ess_tail);
  }
  EXPECT_NEAR(found.mean, exact.mean, of_mean * exact.sd) << found.name;
  EXPECT_NEAR(found.sd, exact.sd, of_sd * exact.sd) << found.name;
}

/// The standard error of the quantile p of n standard normal draws: sqrt(p (1 - p) / n) / density.
inline double quantile_error(double p, double n) {
  return std::sqrt(2 * pi * p * (1 - p) / n) * std::exp(std::pow(normal_quantile(p), 2) / 2);
}

/// As expect_moments(), and also for the central interval of probability `level`.
inline void expect_normal(const Estimate& found, const Moments& exact, double level, double slack) {
  expect_moments(found, exact, slack);
  const double p = (1 + level) / 2;
  const double z = normal_quantile(p);
  double allowed = (1 + z) * slack;
  if (found.diagnostics)
    allowed += standard_errors * quantile_error(p, found.diagnostics->ess_tail);
  EXPECT_NEAR(found.lower, exact.mean - z * exact.sd, allowed * exact.sd) << found.name;
  EXPECT_NEAR(found.upper, exact.mean + z * exact.sd, allowed * exact.sd) << found.name;
}

}  // namespace eigenbayes::detail
