#pragma once

#include "fem/error_estimate.hpp"
#include "problem/forward_model.hpp"
#include "problem/functionals.hpp"

namespace eigenbayes::detail {

// A prior with a spectrum has detail finer than any mesh. These say where the mesh misses detail
// that matters. All are collective over the space group.

/// How many times too wide each cell is to carry what the readings around it see, where they see a
/// mode as exp(-diffusivity lambda t). It needs no solve.
Vector oversize_at_sensors(const Discretisation& on, const Spectrum& spectrum,
                           const DataOutlook& outlook, const Coefficient& diffusivity,
                           std::span<const double> times);

/// The wavenumbers up to which the readings may determine a field.
struct SeenDetail {
  double anywhere;
  double at_sensors;  ///< it is higher where an initial state is read early
  std::span<const Point> sensors;

  double at(const Point& x) const;
};
/// For readings that determine this many `parameters`. The result refers to `data`.
SeenDetail seen_detail(const Spectrum& spectrum, const DataOutlook& outlook, int parameters,
                       const Measurements& data, const UnknownRole& role);

/// Raises the factors in `oversize` under weights so narrow that they feel detail which the mesh
/// lacks.
void add_oversize_at_weights(const Space& space, const Spectrum& spectrum, const SeenDetail& seen,
                             std::span<const FunctionalOptions> functionals, int unknown,
                             Vector& oversize);

/// Raises `oversize` where an extreme of this unknown is sought, as far as a small mesh can keep
/// the detail between its nodes from mattering. Collective.
void add_oversize_for_extremes(const Space& space, const Spectrum& spectrum, const SeenDetail& seen,
                               std::span<const FunctionalOptions> functionals, int unknown,
                               Vector& oversize);

/// How much the detail between nodes of this spacing raises a peak of the latent field.
double rise_by_detail(const Spectrum& spectrum, double spacing);

/// The usual distance between a cell's nodes.
double node_spacing(const Space& space, int cell);

/// The variance that one unknown's prior gives the whitened readings, summed over them all. The
/// data divide no variance of that unknown by more than one plus this.
double total_information(const ForwardModel& model, int unknown);

/// Adds the effect on the readings of the detail that the nodes miss of one unknown, where that
/// cannot be foreseen without a solve. Returns it as a multiple of what is allowed.
double add_unresolved_detail(const ForwardModel& model, int unknown, ErrorEstimate& error);

}  // namespace eigenbayes::detail
