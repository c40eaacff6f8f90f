#include "results/boundary_facets.hpp"

namespace eigenbayes::detail {
namespace {

/// The element's nodes at the corners of the linear facets that tile one of its facets.
std::vector<int> tiles_of(const Space& space, int facet) {
  const ReferenceCell& reference = space.element().cell();
  const std::vector<int> subcells = reference.subcells(space.degree());
  const std::vector<int>& on_facet = space.facet_nodes(facet);
  std::vector<int> tiles;
  for (std::size_t first = 0; first < subcells.size(); first += reference.vertex_count()) {
    for (const Entity& side : reference.facets) {
      std::vector<int> corners = side.vertices;
      for (int& corner : corners) corner = subcells[first + corner];
      if (std::ranges::all_of(corners,
                              [&](int node) { return std::ranges::count(on_facet, node) > 0; }))
        tiles.insert(tiles.end(), corners.begin(), corners.end());
    }
  }
  return tiles;
}

}  // namespace

void add_boundary(const Space& space, const BoundaryOptions& options, Results& results) {
  const Mesh& mesh = space.mesh().local();
  const int corners = mesh.reference().facet_cell().vertex_count();
  Vector nodes;
  std::vector<int> parts;
  for (int facet = 0; facet < mesh.reference().facet_count(); ++facet) {
    const std::vector<int> tiles = tiles_of(space, facet);
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      const int label = mesh.cell_facets(cell)[facet];
      if (label == interior_facet) continue;
      for (const int node : tiles)
        nodes.push_back(static_cast<double>(space.layout().global(space.cell_nodes(cell)[node])));
      parts.insert(parts.end(), tiles.size() / corners, label);
    }
  }
  const std::vector<int>& all = results.indices["boundary/part"] = space.comm().gather<int>(parts);
  results.arrays.push_back(
      {"boundary/facets", space.comm().gather<double>(nodes), {std::ssize(all), corners}});

  const std::vector<int> condition_of = options.condition_of_labels(mesh);
  constexpr std::array kinds{"dirichlet", "neumann", "robin"};
  for (int label = 0; label < mesh.boundaries.label_count(); ++label) {
    const BoundaryCondition& condition = options.conditions[std::max(condition_of[label], 0)];
    results.labels["boundary/names"].push_back(condition.part);
    results.labels["boundary/kinds"].emplace_back(kinds[static_cast<int>(condition.kind)]);
  }
}

}  // namespace eigenbayes::detail
