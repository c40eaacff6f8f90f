#include "inference/mixture.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/statistics.hpp"
#include "linalg/scalapack.hpp"

namespace eigenbayes::detail {

double mixture_quantile(const Vector& weights, const Vector& means, const Vector& variances,
                        double probability, double start, double sd) {
  constexpr int most_iterations = 100;
  constexpr double tolerance = 1e-4;  // in standard deviations
  constexpr double damping = 0.9;     // of the longest step, so that the iteration cannot cycle
  double x = start;
  double longest_step = sd;
  for (int iteration = 0; iteration < most_iterations && sd > 0;
       ++iteration, longest_step *= damping) {
    double residual = -probability;
    double density = 0;
    for (std::size_t c = 0; c < weights.size(); ++c) {
      const double component_sd = std::sqrt(variances[c]);
      const double standard = (x - means[c]) / component_sd;
      residual += weights[c] * normal_cdf(standard);
      density += weights[c] * std::exp(-standard * standard / 2) / component_sd;
    }
    const double change = std::clamp(residual * std::sqrt(2 * std::numbers::pi) / density,
                                     -longest_step, longest_step);
    x -= change;
    if (std::abs(change) < tolerance * sd) break;
  }
  return x;
}

Mixture::Mixture(const DiagonalProblem& problem, const ScaleQuadrature& quadrature,
                 std::shared_ptr<const CyclicMatrix> rotation)
    : weights_(), outside_variances_(), rotation_(std::move(rotation)) {
  const auto size = static_cast<int>(problem.curvatures.size());
  const auto count = static_cast<int>(quadrature.nodes().size());
  means_ = variances_ = Matrix(count, size);
  for (int c = 0; c < count; ++c) {
    const auto [noise, prior, weight] = quadrature.nodes()[c];
    weights_.push_back(weight);
    outside_variances_.push_back(prior * prior);
    for (int k = 0; k < size; ++k) {
      variances_(c, k) = 1 / (1 / (prior * prior) + problem.curvatures[k] / (noise * noise));
      means_(c, k) = variances_(c, k) *
                     (problem.curvatures[k] * problem.centre[k] - problem.gradient[k]) /
                     (noise * noise);
    }
  }
  // The law of total covariance: that of the components' means, plus the mean of their own.
  const Vector mean = product(means_, weights_, Op::transposed);
  Matrix deviations = means_;
  for (int c = 0; c < count; ++c) {
    for (int k = 0; k < size; ++k)
      deviations(c, k) = std::sqrt(weights_[c]) * (means_(c, k) - mean[k]);
  }
  CyclicMatrix covariance(rotation_->comm(), size, size);
  covariance.add_shared_gram(deviations);
  covariance.add_to_diagonal(product(variances_, weights_, Op::transposed));
  if (!cholesky(covariance))
    fail(
        "the posterior covariance is not positive definite. Give data.sigma and the prior's "
        "scale.");
  mean_ = rotation_->times(mean, Op::transposed);
  covariance_ = std::make_shared<const CovarianceRoot>(
      CovarianceRoot{product(covariance, *rotation_, Op::transposed)});
}

double mixture_exceedance(std::span<const double> weights, std::span<const double> means,
                          std::span<const double> variances, double limit) {
  double sum = 0;
  for (std::size_t c = 0; c < weights.size(); ++c) {
    const double gap = means[c] - limit;
    sum += weights[c] * (variances[c] > 0 ? normal_cdf(gap / std::sqrt(variances[c]))
                         : gap > 0        ? 1
                                          : 0);
  }
  return std::min(sum, 1.0);
}

Intervals normal_intervals(Vector means, Vector variances, std::optional<double> level,
                           std::span<const double> limits) {
  Intervals result{std::move(means), std::move(variances)};
  for (std::size_t k = 0; k < limits.size(); ++k) {
    result.above.push_back(
        mixture_exceedance(std::array{1.0}, {&result.mean[k], 1}, {&result.sd[k], 1}, limits[k]));
  }
  for (double& value : result.sd) value = std::sqrt(value);
  if (!level) return result;
  const double radius = normal_quantile((1 + *level) / 2);
  result.lower = result.upper = result.median = result.mean;
  add_scaled(-radius, result.sd, result.lower);
  add_scaled(radius, result.sd, result.upper);
  return result;
}

Intervals Mixture::marginals(ConstView rows, std::span<const double> outside,
                             std::optional<double> level, std::span<const double> limits) const {
  Vector totals = covariance_->variances(rows);
  add_scaled(outside_variance(), outside, totals);
  Intervals result = normal_intervals(product(rows, mean_), std::move(totals), level, limits);
  if ((!level && limits.empty()) || weights_.size() == 1) return result;
  Matrix rotated(rows.rows, rows.cols);
  rotation_->multiply_own(rows, Op::transposed, rotated);
  for (int i = 0; i < rows.rows; ++i) {
    const std::span<double> loadings = rotated.row(i);
    const Vector means = product(means_, loadings);
    for (double& value : loadings) value *= value;
    Vector variances = product(variances_, loadings);
    if (!outside.empty()) add_scaled(outside[i], outside_variances_, variances);
    if (!limits.empty())
      result.above[i] = mixture_exceedance(weights_, means, variances, limits[i]);
    if (!level) continue;
    result.lower[i] = mixture_quantile(weights_, means, variances, (1 - *level) / 2,
                                       result.lower[i], result.sd[i]);
    result.upper[i] = mixture_quantile(weights_, means, variances, (1 + *level) / 2,
                                       result.upper[i], result.sd[i]);
    result.median[i] =
        mixture_quantile(weights_, means, variances, 0.5, result.median[i], result.sd[i]);
  }
  return result;
}

Mixture::Draws Mixture::draw(ConstView noise, std::uint64_t seed, int first) const {
  const int count = noise.rows;
  Draws draws{
      rotation_ ? rotation_->shared_product(noise, Op::transposed) : root().shared_product(noise),
      Vector(count, 1.0)};
  if (!rotation_) {
    for (int i = 0; i < count; ++i) add_scaled(1, mean_, draws.inside.row(i));
    return draws;
  }
  for (int i = 0; i < count; ++i) {
    const int c = Random(seed, Purpose::posterior_draw, first + i, component_draw).choose(weights_);
    for (int k = 0; k < means_.cols(); ++k)
      draws.inside(i, k) = means_(c, k) + std::sqrt(variances_(c, k)) * draws.inside(i, k);
    draws.outside_sd[i] = std::sqrt(outside_variances_[c]);
  }
  draws.inside = rotation_->shared_product(draws.inside);
  return draws;
}

}  // namespace eigenbayes::detail
