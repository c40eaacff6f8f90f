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
  std::optional<double> in_time;   ///< the correlation of a sensor's consecutive residuals
  std::optional<double> in_space;  ///< that of neighbouring readings' residuals
  std::vector<Offset> offsets;     ///< of sensors that are always high or low, the worst first

  bool any() const { return in_time || in_space || !offsets.empty(); }
};

/// The residuals are in units of sigma. Each of the three tests has at most this false-alarm rate,
/// since a fit leaves neighbouring residuals correlated negatively, if at all.
ResidualPatterns find_patterns(const Measurements& data, Vector residuals, double false_alarm);

}  // namespace eigenbayes::detail
