#pragma once

#include "fem/boundary.hpp"
#include "inference/link.hpp"
#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// The default prior mean for heat: the harmonic function that takes the boundary's fixed and
/// ambient values, or zero if it has none. Behind a link it is that function's latent value, kept
/// above a hundredth of its largest. Collective.
Coefficient harmonic_extension(const Space& space, const Boundary& boundary, SolverKind kind,
                               Link link);

}  // namespace eigenbayes::detail
