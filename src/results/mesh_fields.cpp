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

VtkGrid linear_grid(const Space& space, MeshFields fields) {
  const Mesh& mesh = space.mesh().local();
  const ReferenceCell& reference = mesh.reference();
  VtkGrid grid{.dim = reference.dim, .corners = reference.vertex_count()};
  for (const Site& site : space.owned_sites())
    grid.points.insert(grid.points.end(), site.x.begin(), site.x.end());

  const std::vector<int> subcells = reference.subcells(space.degree());
  const std::vector<Point>& nodes = space.element().nodes();
  NamedValues regions{"region", {}};
  CellMap map(mesh);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    map.select(cell);
    const double orientation = map(reference.centre()).jacobian.determinant();
    const std::vector<int>& tags = mesh.regions.tags_of_label[mesh.region[cell]];
    for (std::size_t first = 0; first < subcells.size(); first += grid.corners) {
      Frame edges;
      for (int k = 0; k < grid.dim; ++k) {
        edges.columns[k] =
            nodes[subcells[first + reference.axis_vertex(k)]] - nodes[subcells[first]];
      }
      // Viewers want positive volumes; swapping along x mirrors a cell.
      const bool mirror = orientation * edges.determinant() < 0;
      for (int v = 0; v < grid.corners; ++v) {
        const int corner = mirror && (v < 2 || !reference.is_simplex) ? v ^ 1 : v;
        grid.cells.push_back(
            space.layout().global(space.cell_nodes(cell)[subcells[first + corner]]));
      }
      regions.values.push_back(tags.empty() ? 0 : tags[0]);
    }
  }
  if (mesh.regions.label_count() > 1) grid.cell_data.push_back(std::move(regions));
  grid.point_data = std::move(fields.on_nodes);
  for (const auto& [name, values] : fields.on_cells) {
    Vector& on_subcells = grid.cell_data.emplace_back(NamedValues{name, {}}).values;
    for (const double value : values)
      on_subcells.insert(on_subcells.end(), subcells.size() / grid.corners, value);
  }
  return grid;
}

}  // namespace eigenbayes::detail
