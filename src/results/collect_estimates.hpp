#pragma once

#include "results/results.hpp"

// The results of functionals, numbers and scales. Calls that take a posterior are collective.
namespace eigenbayes::detail {

/// From the probability of lying above the limit, which is worth so many draws, or exact for 0.
void set_probability(Estimate& estimate, const FunctionalOptions& asked, double above,
                     double draws);
/// Sorts the estimates of the functionals' entries into the summary. Those of extremes stay empty.
void add_estimates(const Outputs& outputs, const Posterior& posterior, double level,
                   double sigma_unit, Summary& summary);
/// Adds each number's prior and draws, and warns of one that the data put far outside its prior.
void add_number_plots(const Outputs& outputs, const Posterior& posterior, Log& log,
                      Results& results);

}  // namespace eigenbayes::detail
