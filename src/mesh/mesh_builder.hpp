#pragma once

#include "mesh/entity_table.hpp"
#include "mesh/mesh.hpp"
#include "mesh/raw_mesh.hpp"

namespace eigenbayes::detail {

struct InvalidCell : InputError {
  using InputError::InputError;
};

/// The cells are those of a curve or a surface in space.
struct NotFlat : InputError {
  using InputError::InputError;
};

/// An element of a boundary group that is not on the mesh's boundary.
struct LooseSide {
  std::vector<int> tags;
  Point centre;
  /// Its vertices in the mesh, if it lies between two cells. Otherwise it is no cell's side.
  std::optional<EntityTable::Key> facet;
};

struct BuiltMesh {
  Mesh mesh;
  std::vector<LooseSide> loose_sides;
  Groups side_groups;  ///< of all sides, loose or not, without labels
};

/// Turns loose cells and tagged facets into a Mesh: it finds the boundary, merges an element that
/// is listed once for each of its groups, and leaves out nodes that no cell uses. Cells that are
/// flat, inside out or folded over a neighbour give an InvalidCell.
BuiltMesh build_mesh(const RawMesh& raw);

}  // namespace eigenbayes::detail
