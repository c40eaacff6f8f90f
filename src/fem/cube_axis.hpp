#pragma once

#include "fem/space.hpp"
#include "linalg/kernels.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {

/// One axis of a space's hexahedra, with as many Gauss points as nodes.
struct CubeAxis {
  explicit CubeAxis(int degree) {
    const Lagrange& line = Lagrange::lobatto(Shape::segment, degree);
    table = line.tabulate(gauss_rule(line.cell(), line.size()).points);
    slopes = product(table.derivatives[0], inverse(table.values));
  }

  bool has_kernels() const { return slopes.rows() <= most_cube_side; }
  /// Without classes and metric.
  Cubes cubes(const Space& space) const {
    return {space.mesh().local().cell_count(), slopes.rows(), table.values.data(), slopes.data(),
            space.cell_nodes(0).data()};
  }

  Tabulation table;
  Matrix slopes;  ///< from values at the points to derivatives there
};

}  // namespace eigenbayes::detail
