#pragma once

#include "inference/scale_quadrature.hpp"
#include "priors/prior.hpp"
#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// Which of the two scales are unknown.
struct UnknownScales {
  bool noise = false;
  bool prior = false;
  /// Whether the prior's is in the data's units, with nothing else to go by.
  bool prior_follows_data = false;
  bool correlation_time = false;  ///< which is no scale, but is inferred beside them

  bool any() const { return noise || prior; }
  /// The sd to build the prior with, where it is unknown and the case gives none. It is generous,
  /// so that meshes and tolerances suffice.
  double working_sd(const Measurements& data) const;
};

/// The median of an unknown sigma's prior.
double typical_noise(const Vector& values);
/// Whether any sensor is read at two different times.
bool has_repeated_sensors(const Measurements& data);
/// The median of an unknown correlation time's prior: midway, on a logarithmic scale, between the
/// usual step from one of a sensor's readings to the next and the whole record.
double typical_correlation_time(const Measurements& data);

/// The weak priors of sigma and of the prior's scale for each set of values, as factors on the
/// working values in `data` and `prior`. `central` gives the readings of the prior's mean, in the
/// table's order.
std::function<ScalePriors(const Vector& values)> scale_priors(
    UnknownScales unknown, const Measurements& data, const Prior::Properties& prior,
    const std::function<Vector()>& central);

}  // namespace eigenbayes::detail
