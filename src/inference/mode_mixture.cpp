#include "inference/mode_mixture.hpp"

#include <cmath>
#include <numeric>

#include "core/statistics.hpp"
#include "inference/diagnostics.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// They place a quantile of 2.5% between those of 2% and 3%.
constexpr int draws_for_quantiles = 4000;

struct Normal {
  double mean;
  double sd;
};

/// The law of total variance.
Normal moments(const Vector& weights, const std::vector<Normal>& parts) {
  double mean = 0;
  for (std::size_t c = 0; c < parts.size(); ++c) mean += weights[c] * parts[c].mean;
  double variance = 0;
  for (std::size_t c = 0; c < parts.size(); ++c)
    variance += weights[c] * (std::pow(parts[c].sd, 2) + std::pow(parts[c].mean - mean, 2));
  return {mean, std::sqrt(variance)};
}

/// By bisection, since the density vanishes between modes. It lies among the parts' own.
double quantile(const Vector& weights, const std::vector<Normal>& parts, double probability) {
  constexpr int bisections = 50;
  const double standard = normal_quantile(probability);
  Vector own;
  for (const Normal& part : parts) own.push_back(part.mean + standard * part.sd);
  auto [low, high] = std::ranges::minmax(own);
  for (int k = 0; k < bisections; ++k) {
    const double x = std::midpoint(low, high);
    double below = 0;
    for (std::size_t c = 0; c < parts.size(); ++c) {
      const auto [mean, sd] = parts[c];
      below += weights[c] * (sd > 0 ? normal_cdf((x - mean) / sd) : x >= mean ? 1 : 0);
    }
    (below < probability ? low : high) = x;
  }
  return high;
}

}  // namespace

ModeMixture::ModeMixture(std::vector<std::unique_ptr<Posterior>> parts, Vector weights,
                         int dimension, double level, std::uint64_t seed)
    : parts_(std::move(parts)), weights_(std::move(weights)), dimension_(dimension), seed_(seed) {
  report_ = parts_[0]->report();
  report_.mode_weights = weights_;
  if (report_.log_evidence) *report_.log_evidence -= std::log(weights_[0]);
  mix_scales(level);
}

// For the quantiles, each mode's factor is taken as log-normal with the same interval.
void ModeMixture::mix_scales(double level) {
  report_.noise_factor = 0;
  for (std::size_t c = 0; c < parts_.size(); ++c)
    report_.noise_factor += weights_[c] * parts_[c]->report().noise_factor;
  const double radius = normal_quantile((1 + level) / 2);
  for (std::size_t k = 0; k < report_.scales.size(); ++k) {
    std::vector<Normal> plain;
    std::vector<Normal> logs;
    for (const auto& part : parts_) {
      const Estimate& own = part->report().scales[k];
      plain.push_back({own.mean, own.sd});
      logs.push_back(
          {std::log(own.upper * own.lower) / 2, std::log(own.upper / own.lower) / (2 * radius)});
    }
    const auto [mean, sd] = moments(weights_, plain);
    Estimate& mixed = report_.scales[k];
    mixed.mean = mean;
    mixed.sd = sd;
    mixed.lower = std::exp(quantile(weights_, logs, (1 - level) / 2));
    mixed.upper = std::exp(quantile(weights_, logs, (1 + level) / 2));
    mixed.median = std::exp(quantile(weights_, logs, 0.5));
  }
}

Marginals ModeMixture::marginals(const Quantity& quantity, std::optional<double> level) const {
  std::vector<Marginals> found;
  found.reserve(parts_.size());
  for (const auto& part : parts_) found.push_back(part->marginals(quantity, std::nullopt));
  const auto gather = [&](int entry, Vector Marginals::*mean, Vector Marginals::*sd) {
    std::vector<Normal> all;
    all.reserve(found.size());
    for (const Marginals& part : found) all.push_back({(part.*mean)[entry], (part.*sd)[entry]});
    return all;
  };
  const Matrix drawn = level && !quantity.affine ? draws(quantity, draws_for_quantiles) : Matrix();

  Marginals mixed{.above = Vector(quantity.limits.size()),
                  .independent_draws = found[0].independent_draws};
  for (std::size_t c = 0; c < parts_.size(); ++c)
    add_scaled(weights_[c], found[c].above, mixed.above);
  for (int k = 0; k < quantity.entries.size(); ++k) {
    if (!quantity.affine) {
      Estimate estimate = level ? summarise_finite(drawn.column(k), *level) : Estimate();
      const auto [mean, sd] = moments(weights_, gather(k, &Marginals::mean, &Marginals::sd));
      estimate.mean = mean;
      estimate.sd = sd;
      mixed.append(estimate, level.has_value());
      continue;
    }
    const std::vector<Normal> latent = gather(k, &Marginals::latent_mean, &Marginals::latent_sd);
    for (const auto& [parts, means, sds] :
         {std::tuple(gather(k, &Marginals::mean, &Marginals::sd), &mixed.mean, &mixed.sd),
          std::tuple(latent, &mixed.latent_mean, &mixed.latent_sd)}) {
      const auto [mean, sd] = moments(weights_, parts);
      means->push_back(mean);
      sds->push_back(sd);
    }
    if (!level) continue;
    std::array ends{(1 - *level) / 2, 0.5, (1 + *level) / 2};
    for (double& end : ends) end = quantile(weights_, latent, end);
    quantity.apply_link(ends);
    mixed.lower.push_back(ends[0]);
    mixed.median.push_back(ends[1]);
    mixed.upper.push_back(ends[2]);
  }
  return mixed;
}

Matrix ModeMixture::draws(const Quantity& quantity, int count) const {
  std::vector<std::vector<int>> rows_of(parts_.size());
  for (int row = 0; row < count; ++row)
    rows_of[Random(seed_, Purpose::mode_move, row).choose(weights_)].push_back(row);
  Matrix all(count, quantity.entries.size());
  for (std::size_t c = 0; c < parts_.size(); ++c) {
    const Matrix own = parts_[c]->draws(quantity, static_cast<int>(rows_of[c].size()));
    for (int k = 0; k < own.rows(); ++k)
      std::ranges::copy(own.row(k), all.row(rows_of[c][k]).begin());
  }
  return all;
}

Vector ModeMixture::mean(const Quantity& quantity) const {
  Vector sum(quantity.entries.size());
  for (std::size_t c = 0; c < parts_.size(); ++c)
    add_scaled(weights_[c], parts_[c]->mean(quantity), sum);
  return sum;
}

std::optional<Matrix> ModeMixture::covariance(int count) const {
  const Quantity leading =
      Quantity::whole(std::make_shared<LeadingCoordinates>(dimension_, Vector(count, 1.0)));
  const Vector centre = mean(leading);
  Matrix sum(count, count);
  for (std::size_t c = 0; c < parts_.size(); ++c) {
    const Vector offset = combine(parts_[c]->mean(leading), -1, centre);
    add_scaled(weights_[c], parts_[c]->covariance(count).value().values(), sum.values());
    add_scaled(weights_[c], gram(as_row(offset)).values(), sum.values());
  }
  return sum;
}

}  // namespace eigenbayes::detail
