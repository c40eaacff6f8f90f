#include "mesh/mesh.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "mesh/lagrange.hpp"

namespace eigenbayes::detail {
namespace {

/// Where a vertex stands in the lattice of one order.
int lattice_position(const ReferenceCell& cell, int order, int vertex) {
  const int line = order + 1;
  if (!cell.is_simplex) {
    return order * ((vertex & 1) + (vertex >> 1 & 1) * line + (vertex >> 2) * line * line);
  }
  const int triangle = line * (line + 1) / 2;
  return std::array{0, order, triangle - 1, triangle * (line + 2) / 3 - 1}[vertex];
}

bool is_straight(const Mesh& mesh, std::span<const Point> lattice, std::span<const Point> corners) {
  const Box box = bounding_box(corners);
  // The digits that a file may have lost, and the rounding of coordinates far from the origin.
  const double tolerance = 1e-9 * box.diameter() + 1e-15 * norm(box.upper);
  const Lagrange& linear = Lagrange::equispaced(mesh.shape, 1);
  const std::vector<Point>& where = Lagrange::equispaced(mesh.shape, mesh.order).nodes();
  std::array<double, 8> weights{};
  for (std::size_t n = 0; n < lattice.size(); ++n) {
    linear.evaluate_products(where[n], weights, {});
    Point offset = lattice[n] - corners[0];
    for (std::size_t v = 1; v < corners.size(); ++v) {
      offset = offset - weights[v] * (corners[v] - corners[0]);
    }
    if (norm(offset) > tolerance) return false;
  }
  return true;
}

void bisect_order(std::span<int> cells, const std::vector<Point>& centres) {
  if (cells.size() < 2) return;
  Box box;
  for (const int cell : cells) box.include(centres[cell]);
  const Point extent = box.extent();
  const auto axis = std::max_element(extent.begin(), extent.end()) - extent.begin();
  const std::size_t half = cells.size() / 2;
  std::nth_element(
      cells.begin(), cells.begin() + static_cast<std::ptrdiff_t>(half), cells.end(),
      [&](int a, int b) { return std::tie(centres[a][axis], a) < std::tie(centres[b][axis], b); });
  bisect_order(cells.first(half), centres);
  bisect_order(cells.subspan(half), centres);
}

}  // namespace

bool Groups::contains(int label, int tag) const {
  const std::vector<int>& members = tags_of_label[label];
  return std::find(members.begin(), members.end(), tag) != members.end();
}

std::vector<int> Groups::find(const std::string& name_or_number) const {
  std::vector<int> found;
  for (std::size_t i = 0; i < tags.size(); ++i) {
    if (!names[i].empty() && names[i] == name_or_number) found.push_back(tags[i]);
  }
  for (const int tag : tags) {
    if (found.empty() && std::to_string(tag) == name_or_number) found.push_back(tag);
  }
  return found;
}

std::string Groups::name_of(int tag) const {
  const std::string& name = names[std::find(tags.begin(), tags.end(), tag) - tags.begin()];
  return name.empty() ? std::to_string(tag) : fmt::format("{} ({})", name, tag);
}

std::string Groups::list() const {
  std::vector<std::string> entries;
  entries.reserve(tags.size());
  for (const int tag : tags) entries.push_back(name_of(tag));
  return tags.empty() ? "none" : fmt::to_string(fmt::join(entries, ", "));
}

int Mesh::vertex_count() const {
  return vertices.empty() ? 0 : *std::max_element(vertices.begin(), vertices.end()) + 1;
}

std::span<const int> Mesh::cell_vertices(int cell) const {
  const std::size_t count = reference().vertex_count();
  return {&vertices[cell * count], count};
}

std::span<const int> Mesh::cell_facets(int cell) const {
  const std::size_t count = reference().facet_count();
  return {&facet_labels[cell * count], count};
}

Point Mesh::corner(int cell, int vertex) const {
  return cell_nodes(cell)[is_curved(cell) ? lattice_position(reference(), order, vertex) : vertex];
}

double Mesh::cell_size(int cell) const {
  double longest = 0;
  for (const Entity& edge : reference().entities) {
    if (edge.dim != 1) continue;
    longest =
        std::max(longest, norm(corner(cell, edge.vertices[0]) - corner(cell, edge.vertices[1])));
  }
  return longest;
}

void Mesh::add_cell(std::span<const int> corners, std::span<const Point> geometry, int label,
                    std::span<const int> facets) {
  std::array<Point, 8> straight{};
  if (geometry.size() > corners.size()) {
    for (int v = 0; v < std::ssize(corners); ++v) {
      straight[v] = geometry[lattice_position(reference(), order, v)];
    }
    const std::span<const Point> outline(straight.data(), corners.size());
    if (is_straight(*this, geometry, outline)) geometry = outline;
  }
  vertices.insert(vertices.end(), corners.begin(), corners.end());
  nodes.insert(nodes.end(), geometry.begin(), geometry.end());
  node_start.push_back(std::ssize(nodes));
  region.push_back(label);
  facet_labels.insert(facet_labels.end(), facets.begin(), facets.end());
}

Mesh Mesh::empty_copy() const {
  Mesh copy;
  copy.shape = shape;
  copy.order = order;
  copy.geometry_error = geometry_error;
  copy.regions = regions;
  copy.boundaries = boundaries;
  return copy;
}

Mesh sorted_in_space(const Mesh& mesh) {
  const Box bounds = bounding_box(mesh.nodes);
  // Centres are snapped to a fine grid, so that rounding, and hence units, cannot break ties. Its
  // odd spacing keeps round coordinates away from the points where the snapping jumps.
  const double spacing = 1.234567e-9 * bounds.diameter() * mesh.reference().vertex_count();
  std::vector<Point> centres(mesh.cell_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int v = 0; v < mesh.reference().vertex_count(); ++v) {
      centres[cell] = centres[cell] + (mesh.corner(cell, v) - bounds.lower);
    }
    for (double& coordinate : centres[cell]) coordinate = std::round(coordinate / spacing);
  }
  std::vector<int> cells(mesh.cell_count());
  std::iota(cells.begin(), cells.end(), 0);
  bisect_order(cells, centres);
  Mesh sorted = mesh.empty_copy();
  sorted.nodes.reserve(mesh.nodes.size());
  for (const int cell : cells) {
    sorted.add_cell(mesh.cell_vertices(cell), mesh.cell_nodes(cell), mesh.region[cell],
                    mesh.cell_facets(cell));
  }
  return sorted;
}

std::vector<Point> vertex_positions(const Mesh& mesh) {
  std::vector<Point> positions(mesh.vertex_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int v = 0; v < mesh.reference().vertex_count(); ++v)
      positions[mesh.cell_vertices(cell)[v]] = mesh.corner(cell, v);
  }
  return positions;
}

void broadcast(const Comm& comm, Mesh& mesh) {
  const auto share = [&](auto&... members) { (comm.broadcast(members), ...); };
  share(mesh.shape, mesh.order, mesh.geometry_error, mesh.vertices, mesh.region, mesh.facet_labels,
        mesh.nodes, mesh.node_start);
  for (Groups* groups : {&mesh.regions, &mesh.boundaries}) {
    share(groups->tags, groups->names, groups->tags_of_label, groups->remark);
  }
}

}  // namespace eigenbayes::detail
