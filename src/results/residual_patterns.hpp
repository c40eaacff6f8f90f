#pragma once

#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// What independent noise would not leave in the residuals. Only patterns that are both significant
/// and large enough to matter are present.
struct ResidualPatterns {
  struct Offset {
    int row;  ///< the sensor's first
    double mean;
  };
  struct Scatter {
    int row;    ///< the sensor's first
    double sd;  ///< of its residuals about their mean
    /// How many times the other sensors' that is, if it is much noisier than they are, and else 0.
    double excess;
  };
  std::optional<double> in_time;   ///< the correlation of a sensor's consecutive residuals
  std::optional<double> in_space;  ///< that of neighbouring readings' residuals
  std::vector<Offset> offsets;     ///< of sensors that are always high or low, the worst first
  std::vector<Scatter> scatters;   ///< of every sensor, the noisiest first, if any is much noisier

  /// Whether there is a pattern other than in the scatters.
  bool any() const { return in_time || in_space || !offsets.empty(); }
};

/// The residuals are in units of sigma. Each of the four tests has at most this false-alarm rate,
/// since a fit leaves neighbouring residuals correlated negatively, if at all.
ResidualPatterns find_patterns(const Measurements& data, Vector residuals, bool sigma_is_inferred,
                               double false_alarm);

}  // namespace eigenbayes::detail
