#pragma once

#include "results/results.hpp"

namespace eigenbayes::detail {

/// Takes the chains' draws from a checkpoint into memory. That must come before the results are
/// written, which moves the checkpoint. Collective.
void read_draws(Results& results, const Comm& world);

/// Gives every rank all of the results, as if it had found them alone. Collective.
void gather_results(Results& results, const Comm& world);

/// The same for a table that the root has.
void broadcast(Sheet& sheet, const Comm& world);

}  // namespace eigenbayes::detail
