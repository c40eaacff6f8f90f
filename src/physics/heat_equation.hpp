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

/// The heat equation on one space. With u = datum + lift + w and w = 0 at the fixed nodes, it
/// reads M dw/dt + K w = forcing. The datum is a constant that takes up any large offset.
struct HeatEquation {
  /// `on` and `systems` must outlive it. Collective.
  HeatEquation(const Space& on, const SystemFamily& systems, const Boundary& boundary,
               const HeatOptions& options);

  struct Start {
    Vector load;  ///< M times w(0)
    double datum = 0;
    double amplitude = 0;  ///< about the largest size of u(0) - datum and of the lift
  };
  /// For the initial state `field`. Collective.
  Start start(const Coefficient& field) const;

  const Space& space;
  const SystemFamily& family;
  Coefficient conductivity;
  Coefficient capacity;
  Vector mass;
  Vector stiffness;
  Vector losses;  ///< K times ones, which is the Robin terms' alone
  /// The boundary's. If that is insulated any constant serves, and each initial state has its own.
  std::optional<double> datum;
  Vector lift;
  Vector forcing;
  bool is_forced;  ///< whether any source or boundary value is not zero
};

}  // namespace eigenbayes::detail
