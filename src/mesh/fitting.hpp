#pragma once

#include <functional>

#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

/// A smooth function, whose zeros are an interface.
using LevelSet = std::function<double(const Point&)>;

/// A mesh whose cells meet along interfaces.
struct FittedMesh {
  Mesh mesh;
  std::vector<int> parents;  ///< each cell's origin in the mesh that was cut
};

/// Cuts a mesh of simplices wherever an edge of a marked cell has its ends on the two sides of an
/// interface. The result is conforming, and its space holds that of the uncut mesh, so thin cells
/// cost no accuracy. Edges along a curved interface bend to it, unless that would fold a cell or
/// move a boundary. Returns nothing if no edge is cut.
std::optional<FittedMesh> fit_to_interfaces(const Mesh& mesh, const std::vector<bool>& marked,
                                            std::span<const LevelSet> interfaces);

}  // namespace eigenbayes::detail
