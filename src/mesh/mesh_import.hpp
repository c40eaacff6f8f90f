#pragma once

#include "core/log.hpp"
#include "mesh/drawing_mesher.hpp"

namespace eigenbayes::detail {

/// A boundary group that the case gives a condition.
struct NamedBoundary {
  std::string name;
  bool is_dirichlet;  ///< which alone may lie inside the domain
};

struct ImportOptions {
  GmshSettings meshing;  ///< for drawings and CAD files
  std::vector<NamedBoundary> boundaries;
  bool has_cracks = false;  ///< parts that touch without sharing nodes are meant to
  bool is_trusted = false;  ///< a drawing may run commands and write files
};

struct ImportedMesh {
  Mesh mesh;
  /// Whether Gmsh's entity numbers stand in for physical groups that the file lacks.
  bool numbers_entities = false;
};

/// The mesh of a file in any format, checked, with a drawing's parts joined. It does not
/// communicate.
ImportedMesh import_mesh(const std::filesystem::path& file, const ImportOptions& options, Log& log);

}  // namespace eigenbayes::detail
