#pragma once

#include "evolution/step_polynomial.hpp"
#include "physics/heat_equation.hpp"
#include "spectral/eigenproblem.hpp"

namespace eigenbayes::detail {

/// The most modes that are worth finding in place of this many solves.
int affordable_slow_modes(double solves);

/// The equation's own modes, K e = mu M e, that keep more than `tolerance` of their size at some
/// time of the window. Nothing if finding them would cost more than the `solves` that stepping
/// takes, or if rounding would spoil their rates. Collective.
std::optional<Eigenpairs> slow_modes(const HeatEquation& equation, TimeWindow window,
                                     double tolerance, double solves);

}  // namespace eigenbayes::detail
