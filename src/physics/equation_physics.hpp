#pragma once

#include "physics/experiment_map.hpp"

namespace eigenbayes::detail {

/// The heat equation or its steady form, with any of its inputs changing, measured or unknown. Its
/// maps begin at the stated numbers.
std::shared_ptr<const Physics> equation_physics(StatedEquation stated);

}  // namespace eigenbayes::detail
