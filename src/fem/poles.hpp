#pragma once

#include "fem/boundary.hpp"

// Where a field's bounds are infinite, bisection finds the pole, and values on rays from it give
// the power a in |f| ~ 1/r^a. The integral is finite if a is below the codimension of the set of
// poles. All calls are collective.
namespace eigenbayes::detail {

/// Refuses a field that has a bad value at one of the sites, or an infinite integral over the body.
void validate_field(const DistributedMesh& mesh, const Coefficient& field,
                    std::span<const Site> sites);
/// Refuses a field whose integral over the body is infinite.
void require_integrable(const DistributedMesh& mesh, const Coefficient& field);
/// The same over the part of the boundary that one of the conditions covers.
void require_integrable(const DistributedMesh& mesh, const Coefficient& field,
                        const BoundaryOptions& boundary, int part);

/// Refuses a conductivity that falls to zero across the inside of the body, so that its resistance
/// is infinite. It may vanish on the boundary, as a radius does.
void require_finite_resistance(const DistributedMesh& mesh, const Coefficient& conductivity);

}  // namespace eigenbayes::detail
