#pragma once

#include "problem/resources.hpp"

namespace eigenbayes::detail {

/// About how long the work takes on one mesh, on cores of today.
double predicted_seconds(const Workload& work, int ranks, const Allocation& layout);
/// The part of that in which one rank judges the mesh.
double assessment_seconds(const Workload& work);

}  // namespace eigenbayes::detail
