#include "mesh/cell_search.hpp"

namespace eigenbayes::detail {
namespace {

/// Keeps the tree small beside the mesh.
constexpr int cells_per_leaf = 4;
/// Between its nodes, a curved cell bulges by less than this share of its box.
constexpr double box_allowance = 0.05;
/// Nor does it stray from its linearisation by this many times as far as they do.
constexpr double bulge_allowance = 1.5;

bool meet(const Box& a, const Box& b) {
  for (int k = 0; k < 3; ++k) {
    if (a.upper[k] < b.lower[k] || b.upper[k] < a.lower[k]) return false;
  }
  return true;
}

/// The part of a convex outline where normal . x <= offset (Sutherland and Hodgman).
std::vector<Point> clipped(const std::vector<Point>& outline, const Point& normal, double offset) {
  std::vector<Point> kept;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Point& from = outline[i];
    const Point& to = outline[(i + 1) % outline.size()];
    const double here = inner(normal, from) - offset;
    const double there = inner(normal, to) - offset;
    if (here <= 0) kept.push_back(from);
    if ((here <= 0) != (there <= 0)) kept.push_back(from + here / (here - there) * (to - from));
  }
  return kept;
}

}  // namespace

CellTree::CellTree(const Mesh& mesh) : mesh_(mesh) { build(0, 0, mesh.cell_count()); }

Box CellTree::cell_box(int cell) const {
  const Box box = bounding_box(mesh_.cell_nodes(cell));
  if (!mesh_.is_curved(cell)) return box;
  const Point margin = box_allowance * box.extent();
  return {box.lower - margin, box.upper + margin};
}

void CellTree::build(std::size_t node, int first, int count) {
  Box box;
  const auto include = [&](const Box& part) {
    box.include(part.lower);
    box.include(part.upper);
  };
  if (count <= cells_per_leaf) {
    for (int cell = first; cell < first + count; ++cell) include(cell_box(cell));
  } else {
    build(2 * node + 1, first, count / 2);
    build(2 * node + 2, first + count / 2, count - count / 2);
    include(boxes_[2 * node + 1]);
    include(boxes_[2 * node + 2]);
  }
  if (node >= boxes_.size()) boxes_.resize(node + 1);
  boxes_[node] = box;
}

bool CellTree::search(std::size_t node, int first, int count, const Box& box,
                      const std::function<bool(int cell)>& visit) const {
  if (!meet(boxes_[node], box)) return false;
  if (count > cells_per_leaf) {
    return search(2 * node + 1, first, count / 2, box, visit) ||
           search(2 * node + 2, first + count / 2, count - count / 2, box, visit);
  }
  for (int cell = first; cell < first + count; ++cell) {
    if (meet(cell_box(cell), box) && visit(cell)) return true;
  }
  return false;
}

bool CellTree::any_near(const Box& box, const std::function<bool(int cell)>& visit) const {
  return search(0, 0, mesh_.cell_count(), box, visit);
}

void CellProbe::select(int cell) {
  map_.select(cell);
  centre_ = map_(mesh_.reference().centre());
  dual_ = centre_.jacobian.dual();
  bulge_ = 0;
  if (is_affine()) return;
  for (const Point& node : mesh_.cell_nodes(cell))
    bulge_ = std::max(bulge_, bulge_allowance * mesh_.reference().excess(linearised(node)));
  if (mesh_.is_curved(cell)) bulge_ += box_allowance;
}

Point CellProbe::linearised(const Point& x) const {
  return mesh_.reference().centre() + dual_.transposed_times(x - centre_.x);
}

bool CellProbe::contains(const Point& x, double margin) {
  constexpr int most_newton_steps = 12;
  constexpr double converged = 1e-7;  // a step this short leaves an error of about its square
  const ReferenceCell& reference = mesh_.reference();
  Point xi = linearised(x);
  if (reference.excess(xi) > bulge_ + margin) return false;
  if (is_affine()) return true;
  for (int step = 0; step < most_newton_steps && reference.excess(xi) < 1; ++step) {
    const MappedPoint mapped = map_(xi);
    const Point change = mapped.jacobian.solve(x - mapped.x);
    xi = xi + change;
    if (norm(change) < converged) return reference.excess(xi) <= margin;
  }
  return false;
}

double CellProbe::measure_inside(std::span<const Point> outline) const {
  const ReferenceCell& reference = mesh_.reference();
  std::vector<Point> part;
  part.reserve(outline.size());
  for (const Point& x : outline) part.push_back(linearised(x));
  for (int k = 0; k < reference.dim; ++k) {
    const Point axis = Frame().columns[k];
    part = clipped(part, -1.0 * axis, 0);
    if (!reference.is_simplex) part = clipped(part, axis, 1);
  }
  if (reference.is_simplex) part = clipped(part, {1, 1, 1}, 1);
  for (Point& xi : part) xi = centre_.jacobian * xi;
  return outline_measure(part, reference.dim - 1);
}

double outline_measure(std::span<const Point> outline, int dim) {
  if (outline.empty() || dim == 0) return outline.empty() ? 0 : 1;
  double measure = 0;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Point& next = outline[(i + 1) % outline.size()];
    // The outline of a segment runs there and back.
    measure +=
        norm(dim == 1 ? next - outline[i] : cross(outline[i] - outline[0], next - outline[0]));
  }
  return measure / 2;
}

}  // namespace eigenbayes::detail
