#pragma once

#include "mesh/distributed_mesh.hpp"
#include "problem/truth.hpp"

namespace eigenbayes::detail {

/// Sensor positions inside the domain: exactly `count` uniform ones, or a close-packed lattice
/// (triangular in 2D) of about that many. They are the same on every rank. Collective.
std::vector<Point> design_points(const DistributedMesh& mesh, Design design, int count,
                                 std::uint64_t seed, const std::string& origin);

}  // namespace eigenbayes::detail
