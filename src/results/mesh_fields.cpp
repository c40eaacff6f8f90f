#include "results/mesh_fields.hpp"

#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {

void MeshFields::add(const Space& space, const std::string& name, std::span<const double> values) {
  const int nodes = space.layout().owned();
  on_nodes.push_back({name, {values.begin(), values.begin() + nodes}});
  const std::span<const double> inside = values.subspan(nodes);
  if (!space.comm().any(!inside.empty())) return;
  Vector& means =
      on_cells.emplace_back(NamedValues{name, Vector(space.mesh().local().cell_count())}).values;
  for (std::size_t s = 0; s < inside.size(); ++s) {
    const std::size_t per_cell = inside.size() / means.size();
    means[s / per_cell] += inside[s] / static_cast<double>(per_cell);
  }
}

std::vector<int> oriented_subcells(const Lagrange& element, double orientation) {
  const ReferenceCell& reference = element.cell();
  const std::vector<int> subcells = reference.subcells(element.degree());
  const std::vector<Point>& nodes = element.nodes();
  std::vector<int> oriented;
  for (std::size_t first = 0; first < subcells.size(); first += reference.vertex_count()) {
    Frame edges;
    for (int k = 0; k < reference.dim; ++k)
      edges.columns[k] = nodes[subcells[first + reference.axis_vertex(k)]] - nodes[subcells[first]];
    // Swapping along x mirrors a cell.
    const bool mirror = orientation * edges.determinant() < 0;
    for (int v = 0; v < reference.vertex_count(); ++v)
      oriented.push_back(
          subcells[first + (mirror && (v < 2 || !reference.is_simplex) ? v ^ 1 : v)]);
  }
  return oriented;
}

VtkGrid linear_grid(const Space& space, MeshFields fields) {
  const Mesh& mesh = space.mesh().local();
  const ReferenceCell& reference = mesh.reference();
  VtkGrid grid{.dim = reference.dim, .corners = reference.vertex_count()};
  for (const Site& site : space.owned_sites())
    grid.points.insert(grid.points.end(), site.x.begin(), site.x.end());

  const std::array patterns{oriented_subcells(space.element(), 1),
                            oriented_subcells(space.element(), -1)};
  const std::size_t parts = patterns[0].size() / grid.corners;
  NamedValues regions{"region", {}};
  CellMap map(mesh);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    map.select(cell);
    const double orientation = map(reference.centre()).jacobian.determinant();
    const std::vector<int>& tags = mesh.regions.tags_of_label[mesh.region[cell]];
    for (const int node : patterns[orientation < 0 ? 1 : 0])
      grid.cells.push_back(space.layout().global(space.cell_nodes(cell)[node]));
    regions.values.insert(regions.values.end(), parts, tags.empty() ? 0 : tags[0]);
  }
  if (mesh.regions.label_count() > 1) grid.cell_data.push_back(std::move(regions));
  grid.point_data = std::move(fields.on_nodes);
  for (const auto& [name, values] : fields.on_cells) {
    Vector& on_subcells = grid.cell_data.emplace_back(NamedValues{name, {}}).values;
    for (const double value : values) on_subcells.insert(on_subcells.end(), parts, value);
  }
  return grid;
}

}  // namespace eigenbayes::detail
