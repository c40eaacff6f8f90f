#pragma once

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// How far a discretisation is from good enough, and where.
struct ErrorEstimate {
  /// The squared energy error as a multiple of what is allowed; at most 1 is good enough.
  double excess = 0;
  /// This rank's cells' shares of the excess. Empty if it is spread evenly.
  Vector by_cell;

  /// If not empty: how many times too wide each cell is known to be, which decides instead.
  Vector oversize;

  /// An excess from which on a criterion helps to decide where to refine, since it is close to
  /// failing too.
  static constexpr double notable = 0.5;

  /// Adds one criterion. `indicators` need only be in proportion. Collective.
  void include(double its_excess, const Vector& indicators, const Comm& space);
};

}  // namespace eigenbayes::detail
