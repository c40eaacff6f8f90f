#include "fem/subdivision.hpp"

#include <climits>

#include "core/error.hpp"
#include "fem/space.hpp"
#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

/// The new edges inside a tetrahedron are parallel to one of the three lines between the middles of
/// opposite edges. The shortest gives the best children.
int shortest_diagonal(const Mesh& mesh, int cell) {
  if (mesh.shape != Shape::tetrahedron) return 0;
  const auto length = [&](int a, int b, int c) {
    return static_cast<float>(norm(mesh.corner(cell, 0) + mesh.corner(cell, a) -
                                   mesh.corner(cell, b) - mesh.corner(cell, c)));
  };
  const std::array lengths{length(2, 1, 3), length(1, 2, 3), length(3, 1, 2)};
  return static_cast<int>(std::ranges::min_element(lengths) - lengths.begin());
}

/// The children of the reference cell.
struct Children {
  Children(const ReferenceCell& cell, int parts, int order, int diagonal)
      : corners(cell.subcells(parts)) {
    const std::vector<LatticeIndex> lattice = cell.lattice(parts);
    for (int& corner : corners) {
      if (diagonal == 0) break;
      LatticeIndex mirrored = lattice[corner];
      std::swap(mirrored[diagonal - 1], mirrored[diagonal]);
      corner = static_cast<int>(std::ranges::find(lattice, mirrored) - lattice.begin());
    }
    for (auto first = corners.begin(); first != corners.end(); first += cell.vertex_count()) {
      const auto corner = [&](int v) { return lattice_point(lattice[first[v]], parts); };
      for (const bool is_curved : {false, true}) {
        for (const Point& xi : Lagrange::equispaced(cell.shape, is_curved ? order : 1).nodes()) {
          Point at = corner(0);
          for (int k = 0; k < cell.dim; ++k)
            at = at + xi[k] * (corner(cell.axis_vertex(k)) - corner(0));
          nodes[is_curved ? 1 : 0].push_back(at);
        }
      }
      for (const Entity& facet : cell.facets) {
        unsigned support = 0;
        for (const int v : facet.vertices)
          support |= cell.entities[cell.entity_of(lattice[first[v]], parts)].mask;
        const auto around = std::ranges::find_if(
            cell.facets, [&](const Entity& side) { return (support & ~side.mask) == 0; });
        parent_facets.push_back(static_cast<int>(around - cell.facets.begin()));
      }
    }
  }

  std::vector<int> corners;                 ///< in the lattice
  std::array<std::vector<Point>, 2> nodes;  ///< of a straight parent's children, and a curved one's
  std::vector<int> parent_facets;           ///< on which each facet lies; past the last if on none
};

}  // namespace

// The new vertices are the nodes of elements of that degree, which have global numbers.
Mesh subdivide(const DistributedMesh& mesh, int parts) {
  const Mesh& coarse = mesh.local();
  const ReferenceCell& cell = coarse.reference();
  const Space vertices(mesh, parts);
  if (vertices.layout().total() > INT_MAX) refuse("a mesh may have at most 2^31 vertices.");
  std::vector<Children> variants;
  std::vector<std::array<TabulatedMap, 2>> maps;
  for (int diagonal = 0; diagonal < (coarse.shape == Shape::tetrahedron ? 3 : 1); ++diagonal) {
    const Children& added = variants.emplace_back(cell, parts, coarse.order, diagonal);
    maps.push_back({TabulatedMap(coarse, added.nodes[0]), TabulatedMap(coarse, added.nodes[1])});
  }
  const std::size_t count = variants[0].corners.size() / cell.vertex_count();

  Mesh fine = coarse.empty_copy();
  std::vector<int> corners(cell.vertex_count());
  std::vector<int> labels(cell.facet_count());
  std::vector<Point> nodes;
  for (int parent = 0; parent < coarse.cell_count(); ++parent) {
    const int diagonal = shortest_diagonal(coarse, parent);
    const Children& children = variants[diagonal];
    const std::vector<MappedPoint>& mapped =
        maps[diagonal][coarse.is_curved(parent) ? 1 : 0].map(parent);
    nodes.resize(mapped.size() / count);
    auto next_node = mapped.begin();
    auto next_corner = children.corners.begin();
    auto next_facet = children.parent_facets.begin();
    for (std::size_t child = 0; child < count; ++child) {
      for (Point& node : nodes) node = next_node++->x;
      for (int& corner : corners)
        corner =
            static_cast<int>(vertices.layout().global(vertices.cell_nodes(parent)[*next_corner++]));
      for (int& label : labels) {
        const int facet = *next_facet++;
        label = facet < cell.facet_count() ? coarse.cell_facets(parent)[facet] : interior_facet;
      }
      fine.add_cell(corners, nodes, coarse.region[parent], labels);
    }
  }
  return fine;
}

}  // namespace eigenbayes::detail
