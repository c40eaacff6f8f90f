#include "mesh/quadrature.hpp"

#include <map>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

struct LineRule {
  Vector points;
  Vector weights;
};

/// The Gauss rule for the weight (1 - x)^a x^b on [0, 1], from the eigenpairs of the Jacobi
/// polynomials' recurrence (Golub and Welsch).
LineRule gauss_jacobi(int count, double a, double b) {
  Matrix recurrence(count, count);
  for (int k = 0; k < count; ++k) {
    const double s = 2 * k + a + b;
    recurrence(k, k) = k == 0 ? (b - a) / (s + 2) : (b * b - a * a) / (s * (s + 2));
    if (k == 0) continue;
    recurrence(k, k - 1) = recurrence(k - 1, k) =
        2 / s * std::sqrt(k * (k + a) * (k + b) * (k + a + b) / (s * s - 1));
  }
  const SymmetricEigen eigen = symmetric_eigen(recurrence);
  const double total = std::tgamma(a + 1) * std::tgamma(b + 1) / std::tgamma(a + b + 2);
  LineRule rule;
  for (int k = 0; k < count; ++k) {
    rule.points.push_back((1 + eigen.values[k]) / 2);
    rule.weights.push_back(total * eigen.vectors(k, 0) * eigen.vectors(k, 0));
  }
  return rule;
}

}  // namespace

Quadrature gauss_rule(const ReferenceCell& cell, int per_axis) {
  Quadrature rule{{Point{}}, {1.0}};
  for (int axis = 0; axis < cell.dim; ++axis) {
    const LineRule line = gauss_jacobi(per_axis, cell.is_simplex ? axis : 0, 0);
    Quadrature extruded;
    for (int k = 0; k < per_axis; ++k) {
      for (int q = 0; q < rule.size(); ++q) {
        Point point = (cell.is_simplex ? 1 - line.points[k] : 1) * rule.points[q];
        point[axis] = line.points[k];
        extruded.points.push_back(point);
        extruded.weights.push_back(rule.weights[q] * line.weights[k]);
      }
    }
    rule = std::move(extruded);
  }
  return rule;
}

const Quadrature& cached_gauss_rule(const ReferenceCell& cell, int per_axis) {
  static std::map<std::pair<Shape, int>, Quadrature> cache;
  const auto [entry, is_new] = cache.try_emplace({cell.shape, per_axis});
  if (is_new) entry->second = gauss_rule(cell, per_axis);
  return entry->second;
}

Vector lobatto_points(int degree) {
  if (degree == 0) return {0.5};
  Vector points = gauss_jacobi(degree - 1, 1, 1).points;
  points.insert(points.begin(), 0);
  points.push_back(1);
  return points;
}

}  // namespace eigenbayes::detail
