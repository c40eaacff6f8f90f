#pragma once

#include "linalg/layout.hpp"
#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

/// The vertices, edges, faces and cells of a mesh, numbered by their first appearance in the cells
/// of all ranks. That is the same for any number of ranks.
struct EntityNumbering {
  std::vector<int> of_cells;  ///< each cell's entities in the reference order, by local numbers
  Layout layout;
};

/// Each rank has a run of consecutive cells. Collective.
EntityNumbering number_entities(const Comm& comm, const Mesh& part);

}  // namespace eigenbayes::detail
