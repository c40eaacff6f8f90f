#pragma once

#include "physics/discrete_equation.hpp"

namespace eigenbayes::detail {

/// The forward map of an equation: linear, unless its conductivity is an unknown field. `level`
/// must outlive it.
std::unique_ptr<FieldMap> make_equation_map(const Level& level, StatedEquation stated,
                                            Readout readout,
                                            std::span<const UnknownField> unknowns);

}  // namespace eigenbayes::detail
