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
    constexpr double shrinkage = 0.15;      // their gamma
    constexpr double delay = 10;            // t_0
    constexpr double decay = 0.75;          // kappa
    constexpr double least_log_step = -80;  // keeps the step positive if all proposals fail
    updates += 1;
    mean_miss += (traits.best_acceptance - acceptance - mean_miss) / (updates + delay);
    log_step = std::clamp(anchor - std::sqrt(updates) * mean_miss / shrinkage, least_log_step,
                          std::log(traits.largest_step));
    log_average += std::pow(updates, -decay) * (log_step - log_average);
  }

  double log_step;       ///< to try next
  double log_average;    ///< to use after warm-up
  double anchor;         ///< mu, towards which log_step is shrunk
  double mean_miss = 0;  ///< H bar: the best acceptance rate less the actual one, averaged
  double updates = 0;
};

}  // namespace eigenbayes::detail
