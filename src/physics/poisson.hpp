#pragma once

#include "physics/physics.hpp"

namespace eigenbayes::detail {

/// -div(a grad u) = source, whose unknown is the conductivity a. `boundary_origin` names the
/// boundary conditions in messages.
std::shared_ptr<const Physics> poisson_physics(Field source, std::string boundary_origin = {});

}  // namespace eigenbayes::detail
