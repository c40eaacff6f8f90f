#pragma once

#include "problem/coordinate_map.hpp"
#include "problem/likelihoods.hpp"

namespace eigenbayes::detail {

/// The model's own map with its noise and its numbers. It refers to the model. `integrates` is as
/// below. Collective over the whole grid.
NumberedProblem numbered_problem(const ForwardModel& model, const Coordinates& coordinates, Use use,
                                 bool integrates);

/// For a model with unknown numbers or several unknowns. With `integrates`, which needs it to be
/// linear, it is for the method that integrates over the numbers; `start` is where that begins.
FittedModel numbered_likelihood(const ForwardModel& model, const Coordinates& coordinates,
                                bool integrates, Vector start);

}  // namespace eigenbayes::detail
