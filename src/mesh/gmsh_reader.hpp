#pragma once

#include <filesystem>

#include "mesh/mesh_builder.hpp"

namespace eigenbayes::detail {

/// Reads a .msh file of format 2.2 or 4.1, ASCII or binary. `source` names it in messages.
///
/// PETSc's reader is not used because it loses group names, misplaces the nodes of curved
/// tetrahedra before version 3.26, and answers a damaged file with a stack trace.
MeshBuilder read_msh(const std::filesystem::path& file, const std::string& source);

}  // namespace eigenbayes::detail
