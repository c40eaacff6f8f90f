#pragma once

#include "problem/resources.hpp"

namespace eigenbayes::detail {

/// About how long the work takes on one mesh, on cores of today.
double predicted_seconds(const Workload& work, int ranks, const Allocation& layout);

}  // namespace eigenbayes::detail
