#pragma once

#include "fem/locator.hpp"
#include "priors/support.hpp"

namespace eigenbayes::detail {

/// A mesh as it was before it was cut along the materials' jumps. Refinement starts from this one,
/// so that thin cells are not cut again.
struct UncutMesh {
  Mesh mesh;
  std::vector<int> parents;  ///< of each cell of the cut mesh
};

/// One mesh, its elements, and the sensors located in it. Every group has its own copy.
struct Discretisation {
  /// `part` is this rank's run of cells, and `solves` is as for a Level. Collective.
  Discretisation(const ProcessGrid& on, Mesh part, int degree, const BoundaryOptions& conditions,
                 SolverKind solver, double solves);

  ProcessGrid grid;
  Mesh whole;                      ///< on the world's root, if the program may refine it
  std::optional<UncutMesh> uncut;  ///< likewise, if `whole` was cut
  DistributedMesh mesh;
  Level level;
  Located sensors;

  /// The body, as the place of an unknown. Collective.
  Support support() const;
};

/// This rank's run of the cells of a mesh on the world's root. Collective.
Mesh distribute(const ProcessGrid& grid, const Mesh& whole);

}  // namespace eigenbayes::detail
