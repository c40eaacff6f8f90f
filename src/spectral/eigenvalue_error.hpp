#pragma once

#include "spectral/eigenbasis.hpp"

namespace eigenbayes::detail {

struct EigenvalueError {
  double largest = 0;  ///< relative
  /// Where the error comes from: each of this rank's cells' share in the modes that exceed the
  /// tolerance, or nearly do. Empty unless asked for.
  Vector by_cell;
};

/// Estimates the relative errors of the first `count` eigenvalues from their residuals in the space
/// of the next degree, `finer`. If r is the residual there, the error is about r' K^-1 r.
///
/// With `locate_above`, the errors near or above it are also traced to their cells. Collective over
/// the whole grid.
EigenvalueError estimate_eigenvalue_error(const Space& space, const Eigenbasis& basis, int count,
                                          Eigenproblem finer, const Comm& ensemble,
                                          std::optional<double> locate_above);

}  // namespace eigenbayes::detail
