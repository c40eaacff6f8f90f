#pragma once

#include "mesh/mesh.hpp"

// Refinement keeps the mesh conforming, and children keep their parent's exact curved shape.
namespace eigenbayes::detail {

/// Bisects each simplex `times[cell]` times along its longest edge, and its neighbours as far as
/// conformity needs (Rivara).
Mesh bisect(const Mesh& mesh, const std::vector<int>& times);

/// Bisects until no cell has a longer edge. Quadrilaterals and hexahedra are split into simplices
/// first if any is too large.
Mesh refine_to_size(Mesh mesh, double longest_edge);

/// Splits quadrilaterals or hexahedra into simplices. `parents` receives each new cell's origin.
Mesh split_into_simplices(const Mesh& mesh, std::vector<int>* parents = nullptr);

/// Adds the cells of `from` to a mesh of the same shape and at least the same order.
void append_cells(const Mesh& from, Mesh& to);

}  // namespace eigenbayes::detail
