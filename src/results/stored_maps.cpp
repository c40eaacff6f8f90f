#include "results/stored_maps.hpp"

#include "core/error.hpp"
#include "linalg/dense.hpp"
#include "results/mesh_fields.hpp"

namespace eigenbayes::detail {
namespace {

/// The elements behind a grid's linear cells.
struct Elements {
  Elements(const VtkGrid& grid, const Lagrange& element);

  Mesh mesh;
  std::vector<int> nodes;  ///< the grid's points in each cell, in the element's order
};

/// Fills in a cell's nodes from its linear cells. False if those contradict this orientation.
bool find_nodes(std::span<const std::int64_t> corners, const std::vector<int>& pattern,
                std::span<int> nodes) {
  std::ranges::fill(nodes, -1);
  for (std::size_t k = 0; k < corners.size(); ++k) {
    const int before = std::exchange(nodes[pattern[k]], static_cast<int>(corners[k]));
    if (before >= 0 && before != corners[k]) return false;
  }
  return true;
}

Elements::Elements(const VtkGrid& grid, const Lagrange& element)
    : mesh{.shape = element.cell().shape, .order = element.degree()} {
  const ReferenceCell& reference = element.cell();
  const std::array patterns{oriented_subcells(element, 1), oriented_subcells(element, -1)};
  const std::size_t step = patterns[0].size();
  const Matrix to_lattice =
      element.values_at(Lagrange::equispaced(reference.shape, mesh.order).nodes());
  const std::vector<int> facets(reference.facet_count(), interior_facet);
  mesh.regions.tags_of_label.resize(1);
  std::vector<int> vertices(grid.corners);
  for (std::size_t first = 0; first < grid.cells.size(); first += step) {
    nodes.resize(nodes.size() + element.size());
    const std::span<int> own = std::span(nodes).last(element.size());
    const auto fits = [&](const std::vector<int>& pattern) {
      return find_nodes(std::span(grid.cells).subspan(first, step), pattern, own);
    };
    if (grid.cells.size() % step != 0 || std::ranges::none_of(patterns, fits))
      refuse("the maps' cells are not those of elements of degree {}.", mesh.order);
    std::vector<Point> lattice(element.size());
    for (int n = 0; n < element.size(); ++n) {
      const double* x = &grid.points[3 * std::size_t(own[n])];
      for (int i = 0; i < element.size(); ++i)
        lattice[i] = lattice[i] + to_lattice(i, n) * Point{x[0], x[1], x[2]};
      if (const int entity = reference.entity_of(element.lattice()[n], mesh.order);
          entity < grid.corners)
        vertices[entity] = own[n];
    }
    mesh.add_cell(vertices, lattice, 0, facets);
  }
}

}  // namespace

Columns interpolate_maps(const VtkGrid& whole, int degree, const PointList& points) {
  const ReferenceCell& reference = whole.corners == whole.dim + 1
                                       ? ReferenceCell::simplex(whole.dim)
                                       : ReferenceCell::cube(whole.dim);
  const Lagrange& element = Lagrange::lobatto(reference.shape, degree);
  Elements elements(whole, element);
  const DistributedMesh mesh(Comm(), DistributedMesh::Part{std::move(elements.mesh)});
  constexpr double reach = 0.01;  // of the diameter, for a boundary that the cells cut off
  Log log;
  const Located located = locate_all(points, mesh, reach * mesh.bounds().diameter(), false, log);
  std::vector<Point> inside;
  inside.reserve(located.sites.size());
  for (const Site& site : located.sites) inside.push_back(site.xi);
  const Matrix weights = element.values_at(inside);

  Columns columns;
  for (const auto& [name, nodal] : whole.point_data) {
    const auto jumping = std::ranges::find(whole.cell_data, name, &NamedValues::name);
    Vector values(inside.size());
    for (int s = 0; s < weights.rows(); ++s) {
      const std::size_t cell = located.sites[s].cell;
      for (int n = 0; n < element.size(); ++n)
        values[s] += weights(s, n) * nodal.at(elements.nodes[cell * element.size() + n]);
      if (jumping != whole.cell_data.end())
        values[s] = jumping->values.at(cell * jumping->values.size() / mesh.total_cells());
      if (name.ends_with("sd")) values[s] = std::max(values[s], 0.0);
    }
    columns.emplace_back(name, located.entries.gather(values));
  }
  return columns;
}

}  // namespace eigenbayes::detail
