#pragma once

#include "physics/conductivity_matrix.hpp"
#include "physics/substructures.hpp"

namespace eigenbayes::detail {

/// (sum of a_k K_k + T) u = load, with u = lift at the fixed nodes, and the readings forms u.
struct RegionSystem {
  const SystemFamily& family;
  ConductivityMatrix& matrix;        ///< whose classes are the regions
  std::span<const double> transfer;  ///< the entries of T
  std::span<const double> load;
  std::span<const double> lift;  ///< empty for zeros
  const SparseRows& forms;
};

/// That system without the nodes inside the regions (static condensation).
///
/// Inside region k, u is the harmonic extension of its values around, plus the load's response over
/// a_k. So all of u is a fixed matrix P times a short state: the skeleton's values, a 1 for the
/// lift, and each 1 / a_k. The skeleton's matrix is T plus the sum of a_k S_k, with fixed S_k.
struct Condensation {
  Condensation(const RegionSystem& system, const Substructures& parts);

  /// The rows of each S_k in turn, over the state.
  SparseRows complements;
  SparseRows transfer;  ///< a row for each node of the skeleton, over the state
  Vector load;          ///< on the skeleton
  SparseRows forms;     ///< over the state
};

}  // namespace eigenbayes::detail
