#pragma once

#include "spectral/eigenproblem.hpp"

namespace eigenbayes::detail {

/// Makes sure that some pairs are the lowest, where no inertia count says so. Lanczos starts afresh
/// in their orthogonal complement, and any eigenvalue that it finds below the last takes its place.
/// Returns how many did. Collective over the space group.
int add_missed_pairs(
    const Eigenproblem& problem, Solver& solver, Eigenpairs& pairs,
    const std::function<void()>& progress = [] {});

/// The unknowns that a problem must have for that.
int room_for_missed_pairs(int count);

}  // namespace eigenbayes::detail
