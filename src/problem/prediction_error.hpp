#pragma once

#include "fem/error_estimate.hpp"
#include "problem/forward_model.hpp"
#include "problem/state_points.hpp"

namespace eigenbayes::detail {

struct PredictionGoal {
  double tolerance = 0;  ///< the case's mesh.tolerance
  int parameters = 0;    ///< about how many numbers the data determine
  bool can_refine = false;
  std::optional<StateReadout> states;  ///< that the run lists
};

/// How much the readings change at the next degree, in units of the noise.
struct PredictionError {
  double value = 0;
  double allowed = 0;
  /// The target has a margin, so only a miss by this factor can move the answer.
  double margin = 1;
  double share_of_signal = 0;  ///< the same change, relative to the readings less their datum
  /// False where the noise is zero or negligible, and a share of the signal took its place.
  bool is_in_noise = true;
  Vector of_states;  ///< the change of each listed state, in its own units, on every rank
};

/// Repeats the truth, the prior's centre and some of its draws at the next degree, and adds the
/// difference to `estimate`. Collective.
PredictionError estimate_prediction_error(const ForwardModel& model, const PredictionGoal& goal,
                                          ErrorEstimate& estimate);

}  // namespace eigenbayes::detail
