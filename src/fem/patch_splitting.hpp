#pragma once

#include "fem/patch.hpp"

// Where to split a patch, so that its parts come closer to resolving a function. `hull` is the
// patch's, and `gradient` holds the function's throughout it.
namespace eigenbayes::detail {

/// The longest edge, counting only the coordinates that the function uses.
Patch::Edge longest_edge(const Patch& patch, const Hull& hull, const Gradient& gradient);
/// The edge along which the function may change most.
Patch::Edge steepest_edge(const Patch& patch, const Hull& hull, const Gradient& gradient);
/// The edge along which its gradient may change most.
Patch::Edge most_curved_edge(const Patch& patch, const Hull& hull, const Gradient& gradient);

/// The patch in parts, after one step towards parts that the plane does not cross. There are none
/// if it does not cross the patch.
std::vector<Patch> split_at_plane(const Patch& patch, const Hull& hull, const Feature& plane);

}  // namespace eigenbayes::detail
