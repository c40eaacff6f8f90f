#pragma once

#include <algorithm>
#include <cmath>

#include "inference/kernel.hpp"

namespace eigenbayes::detail {

/// Steers a step size towards the sampler's best acceptance rate by dual averaging (Nesterov 2009;
/// the constants are from Hoffman and Gelman 2014, but for a calmer `shrinkage`).
struct StepTuner {
  explicit StepTuner(double step = 1)
      : log_step(std::log(step)), log_average(log_step), anchor(log_step) {}

  void update(double acceptance, const SamplerTraits& traits) {
    constexpr double shrinkage = 0.15;
    constexpr double delay = 10;
    updates += 1;
    mean_miss += (traits.best_acceptance - acceptance - mean_miss) / (updates + delay);
    log_step = std::clamp(anchor - std::sqrt(updates) * mean_miss / shrinkage, -80.0,
                          std::log(traits.largest_step));
    log_average += std::pow(updates, -0.75) * (log_step - log_average);
  }

  double log_step;     ///< to try next
  double log_average;  ///< to use after warm-up
  double anchor;
  double mean_miss = 0;
  double updates = 0;
};

}  // namespace eigenbayes::detail
