#pragma once

#include "physics/heat_equation.hpp"
#include "physics/physics.hpp"

namespace eigenbayes::detail {

/// The heat equation, whose unknown is the initial state.
std::shared_ptr<const Physics> heat_physics(HeatOptions options);

}  // namespace eigenbayes::detail
