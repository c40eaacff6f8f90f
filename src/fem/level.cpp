#include "fem/level.hpp"

#include "fem/lower_degrees.hpp"
#include "linalg/ordering.hpp"

namespace eigenbayes::detail {
namespace {

/// An order of elimination that follows the bisection of the cells, for quadrilaterals only.
/// Between simplices the cuts are ragged, and in a solid METIS finds smaller ones.
std::vector<int> dissection_of(const Space& space) {
  if (space.element().cell().shape != Shape::quadrilateral) return {};
  const int cells = space.mesh().local().cell_count();
  CellSpans spans(space.size(), {cells, 0});
  for (int cell = 0; cell < cells; ++cell) {
    for (const int node : space.cell_nodes(cell))
      spans[node] = {std::min(spans[node][0], cell), cell};
  }
  return dissection_order(spans);
}

}  // namespace

Level::Level(const DistributedMesh& mesh, int degree, BoundaryOptions conditions, SolverKind solver,
             double solves)
    : space(mesh, degree),
      boundary(space, conditions),
      conditions_(std::move(conditions)),
      solver_(solver),
      solves_(solves) {}

const SystemFamily& Level::family(FixedNodes fixed) const {
  std::optional<SystemFamily>& family = families_[static_cast<int>(fixed)];
  if (family) return *family;
  std::vector<bool> nodes(space.size());
  if (fixed == FixedNodes::dirichlet_parts) nodes = boundary.nodes_on({BoundaryKind::dirichlet});
  if (fixed == FixedNodes::whole_boundary) {
    nodes =
        boundary.nodes_on({BoundaryKind::dirichlet, BoundaryKind::neumann, BoundaryKind::robin});
  }
  return family.emplace(
      space.layout(), space.pattern(), std::move(nodes), solver_, solves_,
      [this] { return lower_degrees(space); }, [this] { return dissection_of(space); });
}

std::unique_ptr<Level> Level::finer(int by) const {
  constexpr double solves_of_an_estimate = 100;
  return std::make_unique<Level>(mesh(), space.degree() + by, conditions_, solver_,
                                 solves_of_an_estimate);
}

std::unique_ptr<Level> Level::under(BoundaryOptions conditions) const {
  return std::make_unique<Level>(mesh(), space.degree(), std::move(conditions), solver_, solves_);
}

}  // namespace eigenbayes::detail
