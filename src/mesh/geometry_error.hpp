#pragma once

#include "mesh/mesh.hpp"
#include "mesh/raw_mesh.hpp"

namespace eigenbayes::detail {

struct GeometryError {
  double value = 0;     ///< the relative error in eigenvalues to expect
  double measured = 0;  ///< the share of the curved sides that it rests on
};

/// Measures the distance of a mesh's curved sides from the same sides at a higher order, as far as
/// `reference` has them. `volume` is the domain's.
GeometryError measure_geometry_error(const RawMesh& mesh, const RawMesh& reference, double volume);

}  // namespace eigenbayes::detail
