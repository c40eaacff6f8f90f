#pragma once

#include "mesh/distributed_mesh.hpp"

namespace eigenbayes::detail {

/// The domain's centroid and principal axes, the longest first. Collective.
std::pair<Point, Frame> principal_axes(const DistributedMesh& mesh);

/// How far the mesh reaches behind and ahead of a point. Collective.
std::pair<double, double> extent_along(const DistributedMesh& mesh, const Point& origin,
                                       const Point& direction);

}  // namespace eigenbayes::detail
