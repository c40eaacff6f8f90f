#pragma once

#include "problem/functionals.hpp"

namespace eigenbayes::detail {

/// Chains pay for each direction at every step.
constexpr int most_nonlinear_directions = 1000;

/// Gives an open prior a coordinate for each direction of its tail that the readings or the
/// functionals see, and closes it. What remains of the tail is then independent of them all.
/// Collective over the whole grid.
void add_informed_directions(OpenPrior& prior, const ForwardModel& model,
                             const FunctionalWeights& functionals, Log& log);

}  // namespace eigenbayes::detail
