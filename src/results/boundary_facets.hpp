#pragma once

#include "results/results.hpp"

namespace eigenbayes::detail {

/// Adds the facets of the linear cells that lie on the boundary, with the name and the kind of each
/// one's part. Collective over the space group.
void add_boundary(const Space& space, const BoundaryOptions& options, Results& results);

}  // namespace eigenbayes::detail
