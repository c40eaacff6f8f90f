#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// Ever coarser spaces for a positive definite matrix, by PETSc's smoothed aggregation (GAMG).
/// Options with the prefix -coarse_ steer it. Collective.
std::vector<Coarsening> aggregate(const SystemFamily& family, std::span<const double> entries);

}  // namespace eigenbayes::detail
