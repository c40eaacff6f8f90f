#include "mesh/cell_map.hpp"

#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {

CellMap::CellMap(const Mesh& mesh)
    : mesh_(mesh),
      straight_(Lagrange::equispaced(mesh.shape, 1)),
      curved_(Lagrange::equispaced(mesh.shape, mesh.order)),
      values_(curved_.size()),
      gradients_(curved_.size()) {}

void CellMap::select(int cell) {
  const ReferenceCell& reference = straight_.cell();
  nodes_ = mesh_.cell_nodes(cell);
  affine_ = std::ssize(nodes_) == straight_.size();
  if (!affine_) return;
  for (int k = 0; k < reference.dim; ++k) {
    affine_jacobian_.columns[k] = nodes_[reference.axis_vertex(k)] - nodes_[0];
  }
  // A quadrilateral or hexahedron is affine if its other vertices lie where the edges put them.
  constexpr double rounding = 1e-12;
  for (int v = 3; v < reference.vertex_count() && !reference.is_simplex; ++v) {
    const Point predicted = affine_jacobian_ * reference.vertices[v];
    affine_ = affine_ && norm(nodes_[v] - nodes_[0] - predicted) <= rounding * norm(predicted);
  }
}

// Nodes are taken relative to the first, so that a mesh far from the origin keeps its digits.
MappedPoint CellMap::operator()(const Point& xi) {
  if (affine_) return {nodes_[0] + affine_jacobian_ * xi, affine_jacobian_};
  const Lagrange& basis = std::ssize(nodes_) == straight_.size() ? straight_ : curved_;
  basis.evaluate_products(xi, values_, gradients_);
  Point x{};
  std::array<Point, 3> tangents{};
  for (int n = 1; n < basis.size(); ++n) {
    const Point node = nodes_[n] - nodes_[0];
    x = x + values_[n] * node;
    for (int k = 0; k < 3; ++k) tangents[k] = tangents[k] + gradients_[n][k] * node;
  }
  MappedPoint mapped{nodes_[0] + x, {}};
  std::copy_n(tangents.begin(), basis.cell().dim, mapped.jacobian.columns.begin());
  return mapped;
}

TabulatedMap::TabulatedMap(const Mesh& mesh, std::vector<Point> points)
    : CellMap(mesh),
      points_(std::move(points)),
      straight_table_(straight_.tabulate(points_)),
      curved_table_(curved_.tabulate(points_)),
      mapped_(points_.size()) {}

const std::vector<MappedPoint>& TabulatedMap::map(int cell) {
  select(cell);
  const Tabulation& table =
      std::ssize(nodes_) == straight_.size() ? straight_table_ : curved_table_;
  for (int q = 0; q < std::ssize(points_); ++q) {
    if (affine_) {
      mapped_[q] = {nodes_[0] + affine_jacobian_ * points_[q], affine_jacobian_};
      continue;
    }
    mapped_[q].x = nodes_[0] + sum_from_first_node(nodes_, table.values.row(q));
    for (int k = 0; k < straight_.cell().dim; ++k) {
      mapped_[q].jacobian.columns[k] = sum_from_first_node(nodes_, table.derivatives[k].row(q));
    }
  }
  return mapped_;
}

std::vector<Site> sites_in_every_cell(const Mesh& mesh, const std::vector<Point>& points) {
  TabulatedMap map(mesh, points);
  std::vector<Site> sites;
  sites.reserve(points.size() * mesh.cell_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (std::size_t q = 0; q < points.size(); ++q) sites.push_back({cell, points[q], mapped[q].x});
  }
  return sites;
}

std::optional<int> find_invalid_cell(const Mesh& mesh) {
  const ReferenceCell& reference = mesh.reference();
  constexpr double flat = 1e-13;  // a determinant that is rounding, relative to size^dim
  TabulatedMap map(mesh, gauss_rule(reference, mesh.order + 2).points);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    map.select(cell);
    const double centre = map(reference.centre()).jacobian.determinant();
    if (!(std::abs(centre) > flat * std::pow(mesh.cell_size(cell), reference.dim))) return cell;
    if (map.is_affine()) continue;
    for (const MappedPoint& point : map.map(cell)) {
      if (!(point.jacobian.determinant() / centre > 0)) return cell;
    }
  }
  return std::nullopt;
}

}  // namespace eigenbayes::detail
