#pragma once

#include "inference/scaled_laplace.hpp"

namespace eigenbayes::detail {

struct ModeOptions {
  double tolerance;  ///< of each Gaussian, as for laplace_approximation()
  /// Modes count as one if the objective between them rises by less than this above the lower.
  double crossable_barrier;
  /// The evaluations that the search may take while it has seen a single mode. Its first batch of
  /// starts is tried whatever it costs.
  double budget;
  int batch_size = 8;  ///< of dispersed starts, an even number
  /// Whether a Gaussian is wanted even if there is just one mode.
  bool needs_gaussian;
  std::uint64_t seed;
};

struct WeightedMode {
  ScaledLaplace fit;
  double weight;  ///< its share of the posterior, by Laplace's approximation
};

/// Why modes that matter are left out. The values are stored in files.
enum class Omission {
  none,
  too_many,     ///< or so many that some are likely to have been missed
  no_gradient,  ///< scouts disagree, in more dimensions than differences can serve
  unsearched,   ///< the chains were saved before any search
};

struct PosteriorModes {
  /// Those that matter, the weightiest first. It may be empty if no Gaussian is needed.
  std::vector<WeightedMode> modes;
  /// Whether the only one that matters is where a descent from the prior's mean ends.
  bool is_plain = true;
  /// Whether there are several minima, if only negligible ones.
  bool is_rugged = false;
  Omission omission = Omission::none;
};

/// Searches from dispersed starts, and fits Laplace's Gaussian to each mode that may matter. A
/// quadratic potential has one mode, and is not searched. The result does not depend on the number
/// of groups. Collective.
PosteriorModes find_posterior_modes(Potential& potential, const ScalePriors& priors,
                                    const ModeOptions& options, const ProcessGrid& grid, Log& log);

}  // namespace eigenbayes::detail
