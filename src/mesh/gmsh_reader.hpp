#pragma once

#include <filesystem>

#include "mesh/raw_mesh.hpp"

namespace eigenbayes::detail {

/// Who made a .msh file. Messages give no place in one that the user never sees.
enum class Writer { user, gmsh_program };

/// Reads a .msh file of format 2.2 or 4.1, ASCII or binary. `source` names it in messages.
///
/// PETSc's reader is not used because it loses group names, misplaces the nodes of curved
/// tetrahedra before version 3.26, and answers a damaged file with a stack trace.
RawMesh read_msh(const std::filesystem::path& file, const std::string& source,
                 Writer writer = Writer::user);

/// Whether the file has format 1, 3 or 4.0, which Gmsh must convert first.
bool is_older_msh(const std::filesystem::path& file);

}  // namespace eigenbayes::detail
