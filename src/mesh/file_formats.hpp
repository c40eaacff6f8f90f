#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace eigenbayes::detail {

enum class FileKind {
  msh,
  drawing,     ///< a .geo script
  cad,         ///< geometry for OpenCASCADE
  other_mesh,  ///< which Gmsh converts
  image        ///< which a drawing may take cell sizes from
};

struct FileFormat {
  FileKind kind;
  /// Whether every build of Gmsh knows the extension. One that does not runs the file as a script.
  bool is_always_known = true;
};

/// By the extension, in any letter case.
std::optional<FileFormat> file_format(const std::filesystem::path& file);

/// The extensions that can give a mesh, for messages.
inline constexpr std::string_view mesh_extensions =
    ".msh, .geo, .step, .iges, .brep, .unv, .vtk, .mesh, .bdf, .med, .cgns or .stl";

}  // namespace eigenbayes::detail
