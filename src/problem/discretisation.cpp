#include "problem/discretisation.hpp"

#include "problem/stored_mesh.hpp"

namespace eigenbayes::detail {

Mesh distribute(const ProcessGrid& grid, const Mesh& whole) {
  Mesh part;
  grid.ensemble.on_root([&] { part = part_of(grid.space, whole); });
  broadcast(grid.ensemble, part);
  return part;
}

Discretisation::Discretisation(const ProcessGrid& on, Mesh part, int degree,
                               const BoundaryOptions& conditions, SolverKind solver, double solves)
    : grid(on),
      mesh(grid.space, DistributedMesh::Part{std::move(part)}),
      level(mesh, degree, conditions, solver, solves) {}

Support Discretisation::support() const {
  return {level, grid, mesh_fingerprint(mesh.local(), grid.space)};
}

}  // namespace eigenbayes::detail
