#pragma once

#include "core/matrix.hpp"
#include "mesh/reference_cell.hpp"

namespace eigenbayes::detail {

struct Quadrature {
  std::vector<Point> points;
  Vector weights;
  int size() const { return static_cast<int>(points.size()); }
};

/// A Gauss rule with `per_axis` points in each direction, collapsed on simplices. It is exact up
/// to degree 2 per_axis - 1.
Quadrature gauss_rule(const ReferenceCell& cell, int per_axis);
/// The same, computed once.
const Quadrature& cached_gauss_rule(const ReferenceCell& cell, int per_axis);

/// The degree + 1 Gauss-Lobatto points of [0, 1].
Vector lobatto_points(int degree);

}  // namespace eigenbayes::detail
