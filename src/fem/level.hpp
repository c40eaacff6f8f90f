#pragma once

#include <memory>
#include <optional>

#include "fem/boundary.hpp"
#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// The nodes at which the functions of a system vanish.
enum class FixedNodes { dirichlet_parts, whole_boundary, none };

/// Elements of one degree on a mesh, with boundary conditions and the solvers' symbolic work. All
/// calls are collective.
class Level {
 public:
  /// `mesh` must outlive it. `solves` is about how many right-hand sides will be solved for.
  Level(const DistributedMesh& mesh, int degree, BoundaryOptions conditions, SolverKind solver,
        double solves);

  const Space space;
  const Boundary boundary;

  const DistributedMesh& mesh() const { return space.mesh(); }
  SolverKind solver() const { return solver_; }
  const SystemFamily& family(FixedNodes fixed = FixedNodes::dirichlet_parts) const;
  /// A higher degree on the same mesh, against which errors are estimated.
  std::unique_ptr<Level> finer(int by = 1) const;
  /// The same elements, numbered alike, under other conditions.
  std::unique_ptr<Level> under(BoundaryOptions conditions) const;

 private:
  BoundaryOptions conditions_;
  SolverKind solver_;
  double solves_;
  mutable std::array<std::optional<SystemFamily>, 3> families_;
};

}  // namespace eigenbayes::detail
