#pragma once

#include "fem/space.hpp"
#include "io/vtkhdf.hpp"

namespace eigenbayes::detail {

/// Named fields on one space rank's part of a mesh.
struct MeshFields {
  std::vector<NamedValues> on_nodes;  ///< the owned ones
  std::vector<NamedValues> on_cells;

  /// Takes values at the owned nodes, followed by equally many Gauss points in each cell if the
  /// field jumps. Their means show the jumps where nodes would blur them.
  void add(const Space& space, const std::string& name, std::span<const double> values);
};

/// The element's nodes at the corners of each of its linear cells. Those have positive volumes, as
/// viewers want, in a cell whose Jacobian has this sign.
std::vector<int> oriented_subcells(const Lagrange& element, double orientation);

/// Each cell is cut into linear cells on its nodes, which shows any degree in any viewer.
VtkGrid linear_grid(const Space& space, MeshFields fields);

}  // namespace eigenbayes::detail
