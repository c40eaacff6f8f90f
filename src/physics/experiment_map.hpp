#pragma once

#include "physics/discrete_equation.hpp"

namespace eigenbayes::detail {

/// The forward map of all the experiments that a readout names. Those with the same matrices share
/// one map, and so its factorisations. `level` must outlive it.
std::unique_ptr<FieldMap> make_experiment_map(const Level& level, const StatedEquation& stated,
                                              Readout readout,
                                              std::span<const UnknownField> unknowns);

/// An experiment's boundary conditions at t = 0 for the stated numbers, without fluxes, and with
/// these values for the other unknowns, or else zeros. A Level needs no more than that.
BoundaryOptions boundary_at_start(const StatedEquation& stated, std::span<const double> unknowns,
                                  int experiment = 0);

}  // namespace eigenbayes::detail
