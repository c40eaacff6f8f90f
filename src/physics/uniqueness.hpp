#pragma once

#include "fem/level.hpp"

namespace eigenbayes::detail {

/// A steady state is unique only if each connected piece of the mesh has a Dirichlet or a Robin
/// part. `origin` names the boundary conditions in the refusal. Collective.
void require_unique_steady_state(const Level& level, const std::string& origin);

}  // namespace eigenbayes::detail
