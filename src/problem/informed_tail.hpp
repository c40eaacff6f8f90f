#pragma once

#include "problem/functionals.hpp"

namespace eigenbayes::detail {

/// Up to this many points at which the unknown is read, it is cheap to give each the detail that is
/// finer than the mesh.
constexpr int few_read_points = 2000;

/// Gives an open prior a coordinate for each direction of its tail that the readings or the
/// functionals see, and closes it. What remains of the tail is then independent of them all.
/// Collective over the whole grid.
void add_informed_directions(OpenPrior& prior, const ForwardModel& model,
                             const FunctionalWeights& functionals, Log& log);

}  // namespace eigenbayes::detail
