#include "inference/scale_quadrature.hpp"

#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// On a grid that fits a Gaussian posterior, that is three or four to a standard deviation.
constexpr int nodes_per_axis = 49;
/// Nodes whose density is below the largest by this logarithm are outside the posterior.
constexpr double negligible_log = 16;
/// The first grid spans this many of the prior's standard deviations each way, where the prior's
/// own density is negligible.
constexpr double first_half_width = 7;
/// A peak with a long, low tail gets more nodes, until the second difference of its logarithm is
/// below this.
constexpr double sharpest_bend = 0.2;
constexpr std::size_t most_nodes_per_axis = 400;
/// Ends the search if the grid never settles.
constexpr int most_refits = 30;

/// With x integrated out, and r = (prior / noise)^2, it is -n log(noise) - sum log(1 + r c) / 2
/// - min(2 Phi + |x|^2 / r) / (2 noise^2), for the curvatures c.
double log_likelihood(const DiagonalProblem& problem, double observations, double log_noise,
                      double log_prior) {
  const double ratio = std::exp(2 * (log_prior - log_noise));
  double residual = problem.misfit;
  // The part of it that the prior takes in well informed directions, which is a sum of squares.
  double at_least = 0;
  double log_determinant = 0;
  for (std::size_t k = 0; k < problem.curvatures.size(); ++k) {
    const double c = problem.curvatures[k];
    const double m = problem.centre[k];
    const double g = problem.gradient[k];
    residual += (c * m * m - 2 * g * m - ratio * g * g) / (1 + ratio * c);
    if (ratio * c > 1) at_least += (c * m - g) * (c * m - g) / (c * (1 + ratio * c));
    log_determinant += std::log1p(ratio * c);
  }
  residual = std::max(residual, at_least);
  return -observations * log_noise - (log_determinant + residual * std::exp(-2 * log_noise)) / 2;
}

Vector evenly_spaced(double from, double to, std::size_t count = nodes_per_axis) {
  Vector points(count);
  for (std::size_t k = 0; k < count; ++k)
    points[k] = std::lerp(from, to, static_cast<double>(k) / static_cast<double>(count - 1));
  return points;
}

/// The logarithm of the prior's mass at a node.
double log_mass(const ScalePrior& prior, const Vector& logs, int k) {
  if (!prior.unknown) return 0;
  const double standard = (logs[k] - std::log(prior.median)) / ScalePrior::log_sd;
  return std::log((logs[1] - logs[0]) / ScalePrior::log_sd) -
         (standard * standard + std::log(2 * std::numbers::pi)) / 2;
}

/// Narrows an axis to the nodes that matter, or widens it if they reach its end. False if it fits.
bool refit(Vector& logs, const Vector& profile, double peak) {
  if (logs.size() == 1) return false;
  const auto matters = [&](double value) { return value > peak - negligible_log; };
  const auto first = std::find_if(profile.begin(), profile.end(), matters) - profile.begin();
  const auto beyond = std::find_if(profile.rbegin(), profile.rend(), matters) - profile.rbegin();
  // It fits if both ends are negligible and two thirds of the nodes are not.
  if (first > 0 && beyond > 0 && first + beyond < std::ssize(logs) / 3) {
    const auto top = std::ranges::max_element(profile);
    if (2 * top[0] - top[-1] - top[1] < sharpest_bend || 2 * logs.size() > most_nodes_per_axis)
      return false;
    logs = evenly_spaced(logs.front(), logs.back(), 2 * logs.size() - 1);
    return true;
  }
  const double spacing = logs[1] - logs[0];
  constexpr int margin = 2;     // in nodes, past the last that matters
  constexpr int widening = 10;  // in nodes, past an end that matters
  logs = evenly_spaced(logs[first] - (first > 0 ? margin : widening) * spacing,
                       logs.rbegin()[beyond] + (beyond > 0 ? margin : widening) * spacing,
                       logs.size());
  return true;
}

}  // namespace

ScaleQuadrature::ScaleQuadrature(const DiagonalProblem& problem, const ScalePriors& priors)
    : priors_(priors) {
  for (const auto& [factor, law] :
       {std::pair(noise, priors.noise), std::pair(prior, priors.prior)}) {
    const double centre = std::log(law.median);
    logs_[factor] = law.unknown ? evenly_spaced(centre - first_half_width * ScalePrior::log_sd,
                                                centre + first_half_width * ScalePrior::log_sd)
                                : Vector{0};
  }
  Matrix density;
  double peak = 0;
  for (int round = 0;; ++round) {
    density = Matrix(static_cast<int>(logs_[noise].size()), static_cast<int>(logs_[prior].size()));
    constexpr double lowest = -std::numeric_limits<double>::infinity();
    std::array profiles{Vector(density.rows(), lowest), Vector(density.cols(), lowest)};
    for (int i = 0; i < density.rows(); ++i) {
      for (int j = 0; j < density.cols(); ++j) {
        density(i, j) =
            log_likelihood(problem, priors.observations, logs_[noise][i], logs_[prior][j]) +
            log_mass(priors.noise, logs_[noise], i) + log_mass(priors.prior, logs_[prior], j);
        profiles[noise][i] = std::max(profiles[noise][i], density(i, j));
        profiles[prior][j] = std::max(profiles[prior][j], density(i, j));
      }
    }
    peak = *std::max_element(profiles[noise].begin(), profiles[noise].end());
    if (!std::isfinite(peak))
      fail("the likelihood is not finite at any sigma. Check the readings and their unit.");
    if (round == most_refits) break;
    const bool moved = refit(logs_[noise], profiles[noise], peak);
    if (!refit(logs_[prior], profiles[prior], peak) && !moved) break;
  }

  double total = 0;
  for (double& value : density.values())
    total += value = value > peak - negligible_log ? std::exp(value - peak) : 0;
  log_evidence_ = peak + std::log(total);
  marginals_ = {Vector(density.rows()), Vector(density.cols())};
  for (int i = 0; i < density.rows(); ++i) {
    for (int j = 0; j < density.cols(); ++j) {
      const double weight = density(i, j) / total;
      marginals_[noise][i] += weight;
      marginals_[prior][j] += weight;
      if (weight > 0)
        nodes_.push_back({std::exp(logs_[noise][i]), std::exp(logs_[prior][j]), weight});
    }
  }
}

std::pair<double, double> ScaleQuadrature::log_moments(Factor factor) const {
  const double mean = dot(marginals_[factor], logs_[factor]);
  double variance = 0;
  for (std::size_t k = 0; k < logs_[factor].size(); ++k)
    variance += marginals_[factor][k] * std::pow(logs_[factor][k] - mean, 2);
  return {mean, std::sqrt(variance)};
}

void ScaleQuadrature::add_to(PosteriorReport& report, double level) const {
  report.log_evidence = log_evidence_ + priors_.log_normalisation;
  if (priors_.noise.unknown) {
    report.scales.push_back(estimate(noise, priors_.noise.unit, level));
    report.noise_factor = report.scales.back().mean / priors_.noise.unit;
  }
  if (priors_.prior.unknown) report.scales.push_back(estimate(prior, priors_.prior.unit, level));
}

Estimate ScaleQuadrature::estimate(Factor factor, double unit, double level) const {
  const Vector& logs = logs_[factor];
  const Vector& weights = marginals_[factor];
  // Each node's mass is spread evenly over its own cell.
  const auto quantile = [&](double probability) {
    std::size_t k = 0;
    for (; k + 1 < logs.size() && probability > weights[k]; ++k) probability -= weights[k];
    return unit * std::exp(logs[k] + (logs[1] - logs[0]) * (probability / weights[k] - 0.5));
  };
  Estimate result{.name = factor == noise ? "sigma" : "scale",
                  .lower = quantile((1 - level) / 2),
                  .upper = quantile((1 + level) / 2),
                  .median = quantile(0.5)};
  for (std::size_t k = 0; k < logs.size(); ++k)
    result.mean += weights[k] * unit * std::exp(logs[k]);
  for (std::size_t k = 0; k < logs.size(); ++k)
    result.sd += weights[k] * std::pow(unit * std::exp(logs[k]) - result.mean, 2);
  result.sd = std::sqrt(result.sd);
  return result;
}

}  // namespace eigenbayes::detail
