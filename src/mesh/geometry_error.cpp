#include "mesh/geometry_error.hpp"

#include "mesh/lagrange.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

/// Exact for the leading term of the difference between orders 6 and 8.
constexpr int points_per_axis = 5;
/// Moving a wall by d changes the eigenvalues of a plate of thickness t by 2 d / t, which is twice
/// the change of its volume. For a compact body the factor is less.
constexpr double volume_sensitivity = 2;
/// A small hole tells more than its volume: widening it from r by d changes them by about
/// d / r / ln(R / r), here for a body a hundred times its size.
constexpr double hole_sensitivity = 0.2;

/// A side at the points of a Gauss rule.
struct SampledSide {
  std::vector<Point> positions;
  std::vector<Point> areas;  ///< normals as long as each point's share of the side
};

class SideSampler {
 public:
  SampledSide operator()(const ElementList& sides, int i) {
    const ReferenceCell& cell = ReferenceCell::of(sides.shape(i));
    const auto [entry, fresh] = tables_.try_emplace({cell.shape, sides.order(i)});
    auto& [rule, table] = entry->second;
    if (fresh) {
      rule = gauss_rule(cell, points_per_axis);
      table = Lagrange::equispaced(cell.shape, sides.order(i)).tabulate(rule.points);
    }
    const std::span<const Point> nodes = sides.nodes(i);
    SampledSide side;
    for (int q = 0; q < rule.size(); ++q) {
      const Point across =
          cell.dim == 1 ? Point{0, 0, 1} : sum_from_first_node(nodes, table.derivatives[1].row(q));
      side.positions.push_back(sum_from_first_node(nodes, table.values.row(q)));
      side.areas.push_back(rule.weights[q] *
                           cross(sum_from_first_node(nodes, table.derivatives[0].row(q)), across));
    }
    return side;
  }

 private:
  std::map<std::pair<Shape, int>, std::pair<Quadrature, Tabulation>> tables_;
};

/// The ends of a side's first row of nodes and its last node, which are vertices at any order.
std::array<Point, 3> corners_of(const ElementList& sides, int i) {
  const std::span<const Point> nodes = sides.nodes(i);
  return {nodes.front(), nodes[sides.order(i)], nodes.back()};
}

bool is_curved(const SampledSide& side) {
  constexpr double rounding = 1e-7;  // in radians
  return std::ranges::any_of(side.areas, [&](const Point& area) {
    return norm(normalised(area) - normalised(side.areas[0])) > rounding;
  });
}

/// The turn of the normal over the distance, between the side's first and last points.
double curvature_of(const SampledSide& side) {
  return norm(normalised(side.areas.front()) - normalised(side.areas.back())) /
         norm(side.positions.front() - side.positions.back());
}

/// Sums over the sides of one curve or surface, whose errors of opposite sign cancel.
struct Displacement {
  double area = 0;
  double volume = 0;          ///< the integral of the normal displacement
  double relative = 0;        ///< the same, over the radius of curvature
  double volume_squares = 0;  ///< for the high modes, which see the sides one by one
};

}  // namespace

GeometryError measure_geometry_error(const RawMesh& mesh, const RawMesh& reference, double volume) {
  const ElementList& sides = mesh.sides();
  const ElementList& finer = reference.elements[mesh.dim() - 1];
  std::map<std::array<Point, 3>, int> finer_by_corners;
  for (int i = 0; i < finer.size(); ++i) finer_by_corners.emplace(corners_of(finer, i), i);
  std::vector<bool> is_used;
  for (int cell = 0; cell < mesh.cells().size(); ++cell) {
    for (const int vertex : mesh.cells().corners(cell)) {
      if (vertex >= std::ssize(is_used)) is_used.resize(vertex + 1);
      is_used[vertex] = true;
    }
  }

  SideSampler sample;
  std::map<int, Displacement> by_entity;
  double curved = 0;
  double matched = 0;
  for (int i = 0; i < sides.size(); ++i) {
    const auto in_domain = [&](int v) { return v < std::ssize(is_used) && is_used[v]; };
    if (!std::ranges::all_of(sides.corners(i), in_domain)) continue;
    const SampledSide side = sample(sides, i);
    if (!is_curved(side)) continue;
    ++curved;
    const auto twin = finer_by_corners.find(corners_of(sides, i));
    if (twin == finer_by_corners.end() || finer.shape(twin->second) != sides.shape(i)) continue;
    ++matched;
    const SampledSide exact = sample(finer, twin->second);
    Displacement& sums = by_entity[sides.entity(i)];
    double swept = 0;
    for (std::size_t q = 0; q < side.areas.size(); ++q) {
      // With the mean normal, a slide along the surface cancels to second order.
      swept += inner(exact.positions[q] - side.positions[q], side.areas[q] + exact.areas[q]) / 2;
      sums.area += norm(exact.areas[q]);
    }
    sums.volume += swept;
    sums.relative += swept * curvature_of(exact);
    sums.volume_squares += swept * swept;
  }
  if (matched == 0) return {0, curved == 0 ? 1.0 : 0.0};

  double net = 0;
  double squares = 0;
  double at_holes = 0;
  for (const auto& [entity, sums] : by_entity) {
    net += std::abs(sums.volume);
    squares += sums.volume_squares;
    at_holes = std::max(at_holes, std::abs(sums.relative) / sums.area);
  }
  const double swept = std::max(net, std::sqrt(squares)) * curved / matched;
  return {std::max(volume_sensitivity * swept / volume, hole_sensitivity * at_holes),
          matched / curved};
}

}  // namespace eigenbayes::detail
