#pragma once

#include "problem/resources.hpp"

namespace eigenbayes::detail {

/// About how long the work takes on one mesh, if each rank has a core of today.
double predicted_seconds(const Workload& work, int ranks, int ranks_per_solve, SolverKind solver);

}  // namespace eigenbayes::detail
