#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

// Solvers that are a KSP of PETSc's, so that its options apply.

/// CG on all the columns of a block at once, with a multigrid cycle. If the option -pc_type names
/// another preconditioner, PETSc gets the matrix, and solves for one column after another.
std::unique_ptr<Solver> make_iterative_solver(const SystemFamily& family);

/// The same solver, but one that -ksp_view describes.
std::unique_ptr<Solver> inside_ksp(const SystemFamily& family, std::unique_ptr<Solver> direct);

}  // namespace eigenbayes::detail
