#include "mesh/principal_axes.hpp"

#include "linalg/dense.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {

std::pair<Point, Frame> principal_axes(const DistributedMesh& mesh) {
  const int dim = mesh.dim();
  const Quadrature rule = gauss_rule(mesh.local().reference(), 2);
  TabulatedMap map(mesh.local(), rule.points);
  Matrix moments(4, 4);  // of (x, y, z, 1), in the bounding box's own units
  for (int cell = 0; cell < mesh.local().cell_count(); ++cell) {
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (int q = 0; q < rule.size(); ++q) {
      const Point x = (1 / mesh.bounds().diameter()) * (mapped[q].x - mesh.bounds().lower);
      const std::array<double, 4> terms{x[0], x[1], x[2], 1};
      const double weight = rule.weights[q] * std::abs(mapped[q].jacobian.determinant());
      for (int i = 0; i < 4; ++i) add_scaled(weight * terms[i], terms, moments.row(i));
    }
  }
  mesh.comm().sum_in_place(moments.values());
  const Point mean = (1 / moments(3, 3)) * Point{moments(3, 0), moments(3, 1), moments(3, 2)};
  // The covariance is rounded, and a slight bias then settles the axes of round and square domains
  // along x, y and z.
  constexpr double resolution = 1e5;
  constexpr double bias = 1e-3;
  Matrix covariance(dim, dim);
  for (int i = 0; i < dim; ++i) {
    for (int j = 0; j < dim; ++j) {
      covariance(i, j) =
          std::round(resolution * (moments(i, j) / moments(3, 3) - mean[i] * mean[j])) -
          (i == j ? bias * i : 0);
    }
  }
  const SymmetricEigen eigen = symmetric_eigen(covariance);
  Frame axes;
  for (int k = 0; k < dim; ++k) {
    const std::span<const double> axis = eigen.vectors.row(dim - 1 - k);
    const Point direction = to_point(axis);
    // The sign comes from a direction to which no axis or diagonal is perpendicular.
    axes.columns[k] = std::copysign(1.0, inner(direction, {1, 0.9, 0.8})) * direction;
  }
  return {mesh.bounds().lower + mesh.bounds().diameter() * mean, axes};
}

std::pair<double, double> extent_along(const DistributedMesh& mesh, const Point& origin,
                                       const Point& direction) {
  double lowest = infinity;
  double highest = -infinity;
  for (const Point& node : mesh.local().nodes) {
    lowest = std::min(lowest, inner(node - origin, direction));
    highest = std::max(highest, inner(node - origin, direction));
  }
  return {mesh.comm().min(lowest), mesh.comm().max(highest)};
}

}  // namespace eigenbayes::detail
