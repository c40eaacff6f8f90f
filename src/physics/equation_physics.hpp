#pragma once

#include "physics/discrete_equation.hpp"

namespace eigenbayes::detail {

/// The heat equation or its steady form, with any of its inputs changing, measured or unknown. Its
/// maps begin at the stated numbers.
std::shared_ptr<const Physics> equation_physics(StatedEquation stated);

/// The boundary conditions at t = 0 for the stated numbers, without fluxes, and with these values
/// for the other unknowns. A Level needs no more than that.
BoundaryOptions boundary_at_start(const StatedEquation& stated, std::span<const double> unknowns);

}  // namespace eigenbayes::detail
