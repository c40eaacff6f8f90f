#pragma once

#include "fem/field.hpp"
#include "fem/space.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {

/// What the Gauss points of assembly miss of a positive field, in shares of its integral.
struct UnseenVariation {
  Vector by_cell;  ///< on this rank
  double total = 0;
  /// The part in features thinner than the cells, such as a layer. The rest is in slivers of the
  /// cells along the edge of a part that other cells hold.
  double thin = 0;
  /// What the cells with features would lose if each took its harmonic mean. That bounds the harm
  /// of a jump that the points see, but that the polynomials cannot bend to.
  double blurred = 0;
  Point worst{};  ///< the middle of the cell that misses most
};

/// For a field with bounds, which `rule` samples in each cell. Collective.
UnseenVariation unseen_variation(const DistributedMesh& mesh, const Coefficient& field,
                                 const Quadrature& rule);

}  // namespace eigenbayes::detail
