#pragma once

#include "results/mesh_fields.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

/// Asks a posterior for each of the problem's outputs. `values` are the data that it was given.
/// Collective over the ranks that computed the posterior.
Results collect(const InverseProblem& problem, const Posterior& posterior, const Vector& values,
                const InferenceOptions& options, Log& log, bool with_maps = true);
/// The maps and the sections, which take most of that time.
void add_maps(const InverseProblem& problem, const Posterior& posterior,
              const InferenceOptions& options, Log& log, Results& results);

/// Gives the results their mesh, with these maps. Collective.
void finish_fields(const InverseProblem& problem, MeshFields fields, Results& results);

/// What there is to say of the unknowns before any data: their bases and some draws. Collective.
Results collect_prior(const InverseProblem& problem, std::uint64_t seed);

}  // namespace eigenbayes::detail
