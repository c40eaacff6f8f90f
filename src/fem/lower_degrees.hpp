#pragma once

#include "fem/space.hpp"
#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// Spaces of about half the degree, and half of that, down to 1. Collective.
std::vector<Coarsening> lower_degrees(const Space& space);

}  // namespace eigenbayes::detail
