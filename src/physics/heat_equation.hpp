#pragma once

#include "fem/boundary.hpp"
#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// capacity du/dt - div(conductivity grad u) = source
struct HeatOptions {
  Field conductivity{1};
  Field capacity{1};
  Field source{0};
};

/// The heat equation on one space. With u = lift + w and w = 0 at the fixed nodes, it reads
/// M dw/dt + K w = forcing.
struct HeatEquation {
  /// `on` and `systems` must outlive it. Collective.
  HeatEquation(const Space& on, const SystemFamily& systems, const Boundary& boundary,
               const HeatOptions& options);

  /// M times w(0), for the initial state `field`. Collective.
  Vector initial_load(const Coefficient& field) const;

  const Space& space;
  const SystemFamily& family;
  Coefficient conductivity;
  Coefficient capacity;
  Vector mass;
  Vector stiffness;
  Vector lift;
  Vector forcing;
  bool is_forced;  ///< whether any source or boundary value is not zero
};

}  // namespace eigenbayes::detail
