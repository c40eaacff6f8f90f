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

/// The positive steps in time along each sensor.
Vector steps_of(const Measurements& data) {
  std::vector<std::pair<int, double>> readings;
  readings.reserve(data.sensor.size());
  for (std::size_t row = 0; row < data.sensor.size(); ++row)
    readings.emplace_back(data.sensor[row], data.times[row]);
  std::ranges::sort(readings);
  Vector steps;
  for (std::size_t k = 1; k < readings.size(); ++k) {
    if (readings[k].first == readings[k - 1].first && readings[k].second > readings[k - 1].second)
      steps.push_back(readings[k].second - readings[k - 1].second);
  }
  return steps;
}

}  // namespace

double typical_noise(const Vector& values) { return typical_noise_share * spread_of(values); }

bool has_repeated_sensors(const Measurements& data) { return !steps_of(data).empty(); }

double typical_correlation_time(const Measurements& data) {
  Vector steps = steps_of(data);
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  const auto [first, last] = std::ranges::minmax(data.times);
  return std::sqrt(*middle * (last - first));
}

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
      .noise = {.unknown = unknown.noise, .unit = data.sigma_unit()},
      .prior = {.unknown = unknown.prior, .unit = prior.scale},
      .observations = count,
      .log_normalisation =
          -(Noise(data.noise()).log_determinant() + count * std::log(2 * std::numbers::pi)) / 2};
  return [common, follows_spread = unknown.noise && !data.has_sigma_column, sd = prior.sd,
          centre = unknown.prior_follows_data ? central() : Vector()](const Vector& values) {
    ScalePriors priors = common;
    if (follows_spread) priors.noise.median = typical_noise(values) / priors.noise.unit;
    if (centre.empty()) return priors;
    const Vector signal = combine(values, -1, centre);
    const double size = std::sqrt(dot(signal, signal) / priors.observations);
    if (size > 0) priors.prior.median = size / sd;
    return priors;
  };
}

}  // namespace eigenbayes::detail
