#pragma once

#include "fem/space.hpp"
#include "fem/tensor.hpp"

namespace eigenbayes::detail {

// Forms that single out directions. Each gives the entries of its matrix on this rank's cells, and
// is collective.

/// One entry's part of the integral of grad v . C grad u, with its mirror image. The coefficient
/// may have any sign.
Vector assemble_tensor_entry(const Space& space, int row, int column,
                             const Coefficient& coefficient);

/// What carries a state along, and what spreads it.
struct Flow {
  std::vector<Coefficient> velocity;  ///< along each axis
  Coefficient capacity;
  TensorCoefficient conductivity;
};

struct Advection {
  Vector entries;
  double drift = 0;  ///< the largest velocity^2 / diffusivity along the flow, as assembly saw it
};

/// The integral of capacity (velocity . grad u) v, and a symmetric term that keeps wiggles from
/// spreading upstream of a layer which the mesh does not resolve.
Advection assemble_advection(const Space& space, const Flow& flow);

}  // namespace eigenbayes::detail
