#pragma once

#include "results/mesh_fields.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

// Tables and maps of histories and states. All calls are collective.

/// The columns mean, sd, lower and upper, and any others that a method has, for all entries.
Columns tabulate(const Quantity& quantity, const Posterior& posterior, double level);

void add_histories(const Outputs& outputs, const Posterior& posterior, double level,
                   Results& results);
void add_states(const StateOutput& states, const Posterior& posterior, double level, int dim,
                Results& results);
void add_state_maps(const StateOutput& states, const Posterior& posterior, const Space& space,
                    MeshFields& fields, Results& results);

}  // namespace eigenbayes::detail
