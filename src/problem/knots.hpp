#pragma once

#include "core/log.hpp"
#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

/// The knots of unknown histories: 0 and all the `times`, with the gaps between them cut so that
/// the usual one, and an eighth of the shortest correlation `length`, has `subdivision` parts.
Vector history_knots(Vector times, double length, int subdivision);

/// The least subdivision at which lines between the knots give the posterior of the whole process,
/// from a model whose knots have none. Collective.
int needed_subdivision(const ForwardModel& model);

/// Adds knots ever closer before a few of them. A state near the driven boundary remembers little
/// but those moments, whose detail a rough history would lose between its knots.
Vector graded_towards(Vector knots, std::span<const double> times);

/// For a span so many correlation lengths long that the limit on the knots leaves them too few.
void warn_of_sparse_knots(const ForwardModel& model, Log& log);

}  // namespace eigenbayes::detail
