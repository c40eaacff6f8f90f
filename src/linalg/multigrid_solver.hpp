#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// CG with BoomerAMG through PETSc's KSP, for positive definite systems whose factor would not
/// fit. PETSc options on the command line apply to it.
std::unique_ptr<Solver> make_multigrid_solver(const SystemFamily& family);

}  // namespace eigenbayes::detail
