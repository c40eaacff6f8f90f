#include "inference/number_quadrature.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "core/statistics.hpp"
#include "inference/number_integral.hpp"
#include "inference/number_thinning.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

using integrator::Cloud;
using integrator::Distribution;

/// From this many operations on, an evaluation takes a noticeable time.
constexpr double dear_cost = 1e8;
/// A mode with less of the mass gets no node.
constexpr double negligible_share = 1e-5;

Vector start_or_medians(std::span<const Number> numbers, const Vector& start) {
  if (numbers.empty()) fail("there are no numbers to integrate over");
  if (start.empty()) return Vector(numbers.size());
  if (start.size() != numbers.size())
    fail("the start has {} coordinates for {} numbers", start.size(), numbers.size());
  return start;
}

/// A cloud's density of one value, from the quantile function z(t) at normal scores t. That is
/// straight for a Gaussian and for the prior, so smoothing it blurs little, also at sharp edges.
NumberDensity marginal_density(const NumberPrior& prior, const Distribution& z) {
  constexpr int last = 66;
  constexpr int reach = 12;
  constexpr double spacing = 0.05;
  Vector quantiles;
  for (int i = -last - reach; i <= last + reach; ++i)
    quantiles.push_back(z.quantile(normal_cdf(i * spacing)));
  NumberDensity result;
  for (int i = -last; i <= last; ++i) {
    const double t = i * spacing;
    const double width = 2 + 0.4 * t * t;  // The tails have fewer points.
    double total = 0;
    double level = 0;
    double rise = 0;
    double run = 0;
    for (int k = -reach; k <= reach; ++k) {
      const double weight = std::exp(-k * k / (2 * width * width));
      total += weight;
      level += weight * quantiles[i + k + last + reach];
      rise += weight * k * quantiles[i + k + last + reach];
      run += weight * k * k * spacing;
    }
    if (!(rise > 0)) continue;
    result.values.push_back(prior.value(level / total));
    result.posterior.push_back(std::exp(-t * t / 2) / std::sqrt(2 * std::numbers::pi) * run / rise /
                               prior.slope(level / total));
  }
  return result;
}

}  // namespace

NumberMode find_number_mode(std::span<const Number> numbers, const LogLikelihoods& likelihoods,
                            const Vector& start) {
  const Vector first = start_or_medians(numbers, start);
  const integrator::Space space(numbers, likelihoods, first);
  Random random(0, Purpose::chain_start);
  integrator::Peak best = find_peak(space, in_space(space, likelihoods), first, random);
  scale_columns(best.normal.root, space.stretch(best.normal.mean).slope);
  return {space.to_z(best.normal.mean), std::move(best.normal.root)};
}

NumberQuadrature::NumberQuadrature(std::span<const Number> numbers,
                                   const LogLikelihoods& likelihoods, const Options& options)
    : space_(numbers, counted(likelihoods), start_or_medians(numbers, options.start)) {
  const integrator::LogFunction likelihood = in_space(space_, counted(likelihoods));
  Random random(options.seed, Purpose::chain_start);
  const double cost = std::max(options.cost, 1.0);
  const int extra_starts = static_cast<int>(std::min(std::sqrt(dear_cost / cost) / 2, 16.0));
  const integrator::Survey survey = find_peaks(
      space_, likelihood, start_or_medians(numbers, options.start), extra_starts, random);

  const integrator::LogFunction coarse = [&](ConstView points) {
    Vector values = likelihood(points);
    for (double& value : values) value = integrator::rounded(value, integrator::likelihood_step);
    return values;
  };
  Random sampling(options.seed, Purpose::chain_step);
  const int most_samples = cost < dear_cost ? 100000 : 20000;
  integrator::Integral integral = integrate(space_, coarse, survey, most_samples, sampling);
  clouds_ = std::move(integral.clouds);
  converged_ = integral.converged;
  Vector masses;
  for (const Cloud& cloud : clouds_) masses.push_back(cloud.log_mass);
  log_evidence_ = integrator::normalise_logs(masses);
  std::vector<Vector> z;
  for (const Cloud& cloud : clouds_) {
    for (int i = 0; i < cloud.points.rows(); ++i) {
      z.push_back(space_.to_z(cloud.points.row(i)));
      weights_.push_back(share(cloud) * cloud.weights[i]);
    }
  }
  z_ = integrator::stacked(z);
}

LogLikelihoods NumberQuadrature::counted(const LogLikelihoods& likelihoods) {
  return [this, &likelihoods](ConstView z) {
    evaluations_ += z.rows;
    return likelihoods(z);
  };
}

double NumberQuadrature::share(const Cloud& cloud) const {
  return std::exp(cloud.log_mass - log_evidence_);
}

NumberNodes NumberQuadrature::thinned(
    const std::function<std::vector<bool>(ConstView z)>& admit) const {
  std::vector<Cloud> parts;
  std::vector<Vector> z;
  for (const Cloud& cloud : clouds_) {
    if (share(cloud) < negligible_share) break;
    parts.push_back(thin(space_, cloud));
    for (int i = 0; i < parts.back().points.rows(); ++i)
      z.push_back(space_.to_z(parts.back().points.row(i)));
  }
  const std::vector<bool> admitted = admit(integrator::stacked(z));

  NumberNodes nodes;
  std::vector<Vector> kept;
  for (std::size_t m = 0, next = 0; m < parts.size(); ++m) {
    std::vector<int> rows;
    for (int i = 0; i < parts[m].points.rows(); ++i, ++next) {
      if (!admitted[next]) continue;
      rows.push_back(i);
      kept.push_back(z[next]);
      nodes.weights.push_back(share(clouds_[m]) * parts[m].weights[i]);
    }
    if (rows.empty()) continue;
    nodes.spreads.push_back(spread(clouds_[m], select_rows(parts[m].points, rows)));
  }
  if (kept.empty()) fail("the model cannot be solved at the likely values of the unknown numbers");
  nodes.z = integrator::stacked(kept);
  integrator::normalise(nodes.weights);
  return nodes;
}

Matrix NumberQuadrature::draws(int count, std::uint64_t seed) const {
  Vector cumulative(weights_.size());
  std::partial_sum(weights_.begin(), weights_.end(), cumulative.begin());
  std::vector<int> rows(count);
  for (int i = 0; i < count; ++i) {
    Random random(seed, Purpose::posterior_draw, i, component_draw);
    const auto found = std::ranges::lower_bound(cumulative, random.uniform() * cumulative.back());
    rows[i] = static_cast<int>(found - cumulative.begin());
  }
  return select_rows(z_, rows);
}

Distribution NumberQuadrature::distribution(int number) const {
  Vector values = z_.column(number);
  for (double& value : values) value = space_.number(number).prior.value(value);
  return {values, weights_};
}

Estimate NumberQuadrature::estimate(int number, double level) const {
  const Distribution values = distribution(number);
  return {.name = space_.number(number).name,
          .mean = values.mean(),
          .sd = values.sd(),
          .lower = values.quantile((1 - level) / 2),
          .upper = values.quantile((1 + level) / 2),
          .median = values.quantile(0.5)};
}

Matrix NumberQuadrature::correlations() const {
  Matrix values = z_;
  for (int i = 0; i < values.rows(); ++i) {
    for (int j = 0; j < values.cols(); ++j)
      values(i, j) = space_.number(j).prior.value(values(i, j)) / space_.number(j).prior.slope(0);
  }
  integrator::Normal normal = integrator::fit_normal(values, weights_);
  Vector factors = normal.sds();
  for (double& factor : factors) factor = 1 / factor;
  scale_columns(normal.root, factors);
  return gram(normal.root);
}

NumberDensity NumberQuadrature::density(int number) const {
  const NumberPrior& prior = space_.number(number).prior;
  std::vector<NumberDensity> parts;
  NumberDensity result;
  for (const Cloud& cloud : clouds_) {
    parts.push_back(
        marginal_density(prior, {space_.to_z(cloud.points).column(number), cloud.weights}));
    result.values.insert(result.values.end(), parts.back().values.begin(),
                         parts.back().values.end());
  }
  std::ranges::sort(result.values);
  for (const double value : result.values) {
    double sum = 0;
    for (std::size_t m = 0; m < parts.size(); ++m) {
      const Vector& values = parts[m].values;
      if (values.empty() || value < values.front() || value > values.back()) continue;
      sum += share(clouds_[m]) * integrator::interpolate(values, parts[m].posterior, value);
    }
    result.posterior.push_back(sum);
    result.prior.push_back(prior.density(value));
  }
  return result;
}

std::vector<NumberAmbiguity> NumberQuadrature::describe_ambiguities() const {
  return find_ambiguities(space_, clouds_);
}

}  // namespace eigenbayes::detail
