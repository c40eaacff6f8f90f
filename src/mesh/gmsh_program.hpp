#pragma once

#include <filesystem>

#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

struct GmshSettings {
  int order = 1;
  std::optional<double> size;  ///< the largest cell size, in the drawing's units
  /// If given, cells on curves are made small enough to keep the geometry's error well below it.
  std::optional<double> tolerance;
};

/// Meshes a .geo drawing by running the `gmsh` program. `source` names it in messages.
Mesh mesh_drawing(const std::filesystem::path& drawing, const GmshSettings& settings,
                  const std::string& source);

}  // namespace eigenbayes::detail
