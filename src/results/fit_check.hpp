#pragma once

#include "results/results.hpp"

namespace eigenbayes::detail {

struct Fit {
  const Vector& values;
  const Vector& predictions;
  double noise_factor;  ///< multiplies each row's sigma
};

/// Adds the data, the predictions and the misfit to the results. If the model and the noise cannot
/// explain the data, it warns and names the worst rows.
void add_fit(const Measurements& data, const Fit& fit, int dim, bool has_time, Log& log,
             Results& results);

}  // namespace eigenbayes::detail
