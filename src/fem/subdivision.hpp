#pragma once

#include "mesh/distributed_mesh.hpp"

namespace eigenbayes::detail {

/// This rank's part of the mesh in which every edge is cut into `parts`, and every cell into
/// parts^dim. Children follow each other in their parents' order, and keep their curved shape.
/// Nothing depends on the number of ranks. Collective.
Mesh subdivide(const DistributedMesh& mesh, int parts);

}  // namespace eigenbayes::detail
