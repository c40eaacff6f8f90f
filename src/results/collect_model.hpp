#pragma once

#include "problem/inverse_problem.hpp"
#include "results/mesh_fields.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

/// Adds the point sources, and the velocity's map, for a report to draw. Collective over the space
/// group.
void add_model(const InverseProblem& problem, MeshFields& fields, Results& results);

/// Says which experiment each reading is of, if there are several.
void add_experiments(const Measurements& data, Results& results);

}  // namespace eigenbayes::detail
