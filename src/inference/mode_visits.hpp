#pragma once

#include "inference/atlas.hpp"
#include "inference/draw_summary.hpp"

namespace eigenbayes::detail {

/// How well the draws have weighed the modes.
struct ModeVisits {
  Vector shares;  ///< of the draws, for each mode
  /// The worst of the diagnostics of being in a mode. NaN if all draws lie in one.
  double rhat_max = NAN;
  double ess_min = NAN;
  /// The factor by which the chains must lengthen for the rarest mode to have enough visits.
  double shortfall = 0;
};

/// `column` holds the mode of each draw, and `ess` is the run's target. Collective.
ModeVisits count_visits(const KeptDraws& draws, int column, const Atlas& atlas, double ess,
                        const Comm& world);

}  // namespace eigenbayes::detail
