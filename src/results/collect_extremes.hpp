#pragma once

#include "results/mesh_fields.hpp"
#include "results/results.hpp"

// The results of the functionals that take an extreme. All calls are collective.
namespace eigenbayes::detail {

/// Fills in their estimates in the summary, and keeps their draws.
void add_extremes(const InverseProblem& problem, const Posterior& posterior,
                  const InferenceOptions& options, Log& log, Results& results);

/// For those with a limit, the probability of passing it at each place.
void add_probability_maps(const Outputs& outputs, const Posterior& posterior, const Space& space,
                          MeshFields& fields);

}  // namespace eigenbayes::detail
