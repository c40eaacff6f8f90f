#pragma once

#include "mesh/mesh_builder.hpp"

namespace eigenbayes::detail {

/// Signs that the mesh is not the domain that its author has in mind.
std::vector<std::string> mesh_warnings(const RawMesh& raw, const BuiltMesh& built);

/// Why a .msh file may have lost its groups. Empty if it has some.
std::string lost_groups_remark(const RawMesh& raw);

/// A line for each region and each part of the boundary, with its number and where it lies.
std::vector<std::string> list_parts(const Mesh& mesh);

}  // namespace eigenbayes::detail
