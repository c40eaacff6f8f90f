#pragma once

#include "fem/space.hpp"
#include "linalg/grid_solver.hpp"

namespace eigenbayes::detail {

/// A solver for `conductivity` times the Laplacian, if one rank's nodes form a grid along the axes
/// and the fixed ones are whole planes of it. The caller must check that this is its matrix, since
/// neither the cells nor any other terms are looked at.
std::optional<GridSolver> grid_laplacian(const Space& space, const std::vector<bool>& fixed,
                                         double conductivity);

}  // namespace eigenbayes::detail
