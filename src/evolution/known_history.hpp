#pragma once

#include <cmath>
#include <string>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A measured or typed function of time. From times[i] to times[i + 1] it runs straight from
/// values[i] to value_before(i + 1), and then jumps to values[i + 1] if that differs.
struct KnownHistory {
  std::string name;
  Vector times;        ///< strictly ascending, on the readings' clock
  Vector values;       ///< at each time, and just after it
  bool holds = false;  ///< whether each value lasts until the next time
  std::string origin;  ///< as in "case.toml:14: history.air"
  /// The value just before each time, where a repeated time gave a linear history a jump. Empty for
  /// any other history.
  Vector left_limits;

  /// The limit from the left at times[i], for i > 0.
  double value_before(std::size_t i) const {
    return holds ? values[i - 1] : left_limits.empty() ? values[i] : left_limits[i];
  }

  /// Beyond its ends, which rounding may overstep, it keeps the value at that end.
  double at(double t) const {
    const auto next = static_cast<std::size_t>(std::ranges::upper_bound(times, t) - times.begin());
    if (next == 0) return values.front();
    if (next == times.size()) return values.back();
    return std::lerp(values[next - 1], value_before(next),
                     (t - times[next - 1]) / (times[next] - times[next - 1]));
  }
};

}  // namespace eigenbayes::detail
