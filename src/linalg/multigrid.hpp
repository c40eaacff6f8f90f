#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// One V-cycle as an approximate solver, which is symmetric and positive definite. It coarsens in
/// the degree, then by aggregation, until a direct solve costs little. The entries that it is given
/// must outlive their use.
std::unique_ptr<Solver> make_multigrid_cycle(const SystemFamily& family);

}  // namespace eigenbayes::detail
