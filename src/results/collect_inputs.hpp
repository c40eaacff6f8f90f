#pragma once

#include "results/mesh_fields.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

// The results of a case with unknown numbers or histories, or with output.times. All calls are
// collective.

/// The columns mean, sd, lower and upper, and any others that a method has, for all entries.
Columns tabulate(const Quantity& quantity, const Posterior& posterior, double level);

/// From the probability of lying above the limit, which is worth so many draws, or exact for 0.
void set_probability(Estimate& estimate, const FunctionalOptions& asked, double above,
                     double draws);
/// Sorts the estimates of the functionals' entries into the summary. Those of extremes stay empty.
void add_estimates(const Outputs& outputs, const Posterior& posterior, double level,
                   double sigma_unit, Summary& summary);
/// Adds each number's prior and draws, and warns of one that the data put far outside its prior.
void add_number_plots(const Outputs& outputs, const Posterior& posterior, Log& log,
                      Results& results);
void add_histories(const Outputs& outputs, const Posterior& posterior, double level,
                   Results& results);
void add_states(const StateOutput& states, const Posterior& posterior, double level, int dim,
                Results& results);
void add_state_maps(const StateOutput& states, const Posterior& posterior, const Space& space,
                    MeshFields& fields, Results& results);

}  // namespace eigenbayes::detail
