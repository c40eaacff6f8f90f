#pragma once

#include <vector>

#include "spectral/lanczos.hpp"

namespace eigenbayes::detail {

/// The number of eigenvalues that a slice should hold. Factorisations cost more in 3D, which
/// favours fewer and larger slices.
int slice_target(int dim);
/// How many slices are planned at first for this many eigenvalues.
int slice_count(int count, int dim);

/// Cuts the spectrum from its start to at least `count` eigenvalues into slices of similar size.
///
/// Weyl's law places the edges, and the inertia of K - edge M counts the eigenvalues below each
/// exactly (Sylvester). The groups share the counting, and the plan does not depend on their
/// number. Collective over the ensemble and the space group.
std::vector<Slice> plan_slices(const Eigenproblem& problem, Solver& solver, int count,
                               const Comm& ensemble);

}  // namespace eigenbayes::detail
