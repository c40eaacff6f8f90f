#include "problem/scale_priors.hpp"

#include <cmath>
#include <numbers>

#include "inference/noise.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The median of sigma's prior, as a share of the readings' standard deviation.
constexpr double typical_noise_share = 0.1;
/// The working sd, as multiples of the readings' spread, or of the noise if they are yet to be
/// simulated.
constexpr double sd_over_spread = 3;
constexpr double sd_over_noise = 100;

}  // namespace

double UnknownScales::working_sd(const Measurements& data) const {
  if (!prior_follows_data || data.size() == 0) return 1;
  return data.values.empty() ? sd_over_noise * data.sigma[0]
                             : sd_over_spread * spread_of(data.values);
}

std::function<ScalePriors(const Vector&)> scale_priors(UnknownScales unknown,
                                                       const Measurements& data,
                                                       const Prior::Properties& prior,
                                                       const std::function<Vector()>& central) {
  const double count = data.size();
  const ScalePriors common{
      .noise = {.unknown = unknown.noise, .unit = data.has_sigma_column ? 1 : data.sigma[0]},
      .prior = {.unknown = unknown.prior, .unit = prior.scale},
      .observations = count,
      .log_normalisation =
          -(Noise(data.sigma).log_determinant() + count * std::log(2 * std::numbers::pi)) / 2};
  return [common, follows_spread = unknown.noise && !data.has_sigma_column, sd = prior.sd,
          centre = unknown.prior_follows_data ? central() : Vector()](const Vector& values) {
    ScalePriors priors = common;
    if (follows_spread)
      priors.noise.median = typical_noise_share * spread_of(values) / priors.noise.unit;
    if (centre.empty()) return priors;
    const Vector signal = combine(values, -1, centre);
    const double size = std::sqrt(dot(signal, signal) / priors.observations);
    if (size > 0) priors.prior.median = size / sd;
    return priors;
  };
}

}  // namespace eigenbayes::detail
