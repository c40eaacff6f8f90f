#include "fem/grid_laplacian.hpp"

#include <climits>

#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

/// Coordinates that differ by less than this share of the extent are those of one plane.
constexpr double same_plane = 1e-9;

/// The planes of nodes across one axis.
struct Planes {
  Planes(std::span<const Site> nodes, const std::vector<bool>& fixed, int axis, double extent) {
    for (const Site& node : nodes) places.push_back(node.x[axis]);
    std::ranges::sort(places);
    const auto is_near = [=](double a, double b) { return b - a < same_plane * extent; };
    places.erase(std::unique(places.begin(), places.end(), is_near), places.end());
    for (std::size_t n = 0; n < nodes.size(); ++n) {
      const int plane = of_node.emplace_back(std::ranges::upper_bound(places, nodes[n].x[axis]) -
                                             places.begin() - 1);
      if (fixed[n]) continue;
      first_free = std::min(first_free, plane);
      end_free = std::max(end_free, plane + 1);
    }
  }

  int count() const { return static_cast<int>(places.size()); }
  int free() const { return std::max(end_free - first_free, 0); }

  Vector places;
  std::vector<int> of_node;
  int first_free = INT_MAX;
  int end_free = 0;
};

GridSolver::Axis assemble_axis(const Planes& planes, int degree, double conductivity) {
  const Lagrange& line = Lagrange::lobatto(Shape::segment, degree);
  const Quadrature rule = gauss_rule(line.cell(), line.size());
  const Tabulation table = line.tabulate(rule.points);
  const auto assemble = [&](const Matrix& at_points, double power, double factor) {
    Matrix weighted = at_points;
    scale_rows(weighted, rule.weights);
    const Matrix cell = product(weighted, at_points, Op::transposed);
    Matrix whole(planes.count(), planes.count());
    for (int first = 0; first + degree < planes.count(); first += degree) {
      const double length = planes.places[first + degree] - planes.places[first];
      for (int i = 0; i <= degree; ++i) {
        add_scaled(factor * std::pow(length, power), cell.row(i),
                   whole.row(first + i).subspan(first, degree + 1));
      }
    }
    return Matrix(whole.view()
                      .row_range(planes.first_free, planes.free())
                      .col_range(planes.first_free, planes.free()));
  };
  return {assemble(table.derivatives[0], -1, conductivity), assemble(table.values, 1, 1)};
}

}  // namespace

std::optional<GridSolver> grid_laplacian(const Space& space, const std::vector<bool>& fixed,
                                         double conductivity) {
  if (space.element().cell().shape != Shape::hexahedron) return std::nullopt;
  const std::vector<Site> nodes = space.owned_sites();
  const Point extent = space.mesh().bounds().extent();
  const std::array axes{Planes(nodes, fixed, 0, extent[0]), Planes(nodes, fixed, 1, extent[1]),
                        Planes(nodes, fixed, 2, extent[2])};
  const auto& [x, y, z] = axes;
  const auto free = static_cast<double>(std::ranges::count(fixed, false));
  if (1.0 * x.count() * y.count() * z.count() != space.size() || free == 0 ||
      1.0 * x.free() * y.free() * z.free() != free ||
      std::ranges::any_of(axes, [&](const Planes& p) { return (p.count() - 1) % space.degree(); }))
    return std::nullopt;
  std::vector<int> rows(static_cast<std::size_t>(free));
  for (int node = 0; node < space.size(); ++node) {
    int point = 0;
    for (const Planes* axis : {&z, &y, &x})
      point = point * axis->free() + axis->of_node[node] - axis->first_free;
    if (!fixed[node]) rows[point] = node;
  }
  const auto along = [&](const Planes& planes) {
    return assemble_axis(planes, space.degree(), conductivity);
  };
  return GridSolver({along(x), along(y), along(z)}, std::move(rows));
}

}  // namespace eigenbayes::detail
