#pragma once

#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

/// The knots of unknown histories: 0 and all the `times`, with the gaps between them cut so that
/// the usual one, and an eighth of the shortest correlation `length`, has `subdivision` parts.
Vector history_knots(Vector times, double length, int subdivision);

/// The least subdivision at which lines between the knots give the posterior of the whole process,
/// from a model whose knots have none. Collective.
int needed_subdivision(const ForwardModel& model);

}  // namespace eigenbayes::detail
