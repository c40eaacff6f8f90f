#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// A direct solver across the ranks of a space group. MUMPS is called directly because PETSc cannot
/// hand it an ordering in parallel, and the one that Debian's build falls back on fills half as
/// much again. `places` keeps the ordering, on the root, for the family's next solver.
std::unique_ptr<Solver> make_mumps_solver(const SystemFamily& family, std::vector<int>& places);

}  // namespace eigenbayes::detail
