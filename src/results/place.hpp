#pragma once

#include "problem/case.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

/// Chooses where to add sensors to a case that has [placement], and says what they will gain.
/// Collective. It saves no work, and opens the context's store only for the results.
Results place_sensors(const Case& setup, int count, Context& context);

/// The same case with that many sensors to be placed, and with nothing that the goal does not need.
Case placement_case(Case setup, int count);

}  // namespace eigenbayes::detail
