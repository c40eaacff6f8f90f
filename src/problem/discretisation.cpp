#include "problem/discretisation.hpp"

#include "problem/stored_mesh.hpp"

namespace eigenbayes::detail {
namespace {

DistributedMesh distribute(const ProcessGrid& grid, Mesh& whole) {
  if (grid.space.is_root()) broadcast(grid.ensemble, whole);
  DistributedMesh mesh(grid.space, whole);
  if (!grid.world.is_root()) whole = {};
  return mesh;
}

}  // namespace

Discretisation::Discretisation(const ProcessGrid& on, Mesh source, int degree,
                               const BoundaryOptions& conditions, SolverKind solver, double solves)
    : grid(on),
      whole(std::move(source)),
      mesh(distribute(grid, whole)),
      level(mesh, degree, conditions, solver, solves) {}

Support Discretisation::support() const {
  std::uint64_t key = grid.world.is_root() ? mesh_fingerprint(whole) : 0;
  grid.world.broadcast(key);
  return {level, grid, key};
}

}  // namespace eigenbayes::detail
