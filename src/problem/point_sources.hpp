#pragma once

#include "physics/physics.hpp"
#include "problem/functional_options.hpp"
#include "problem/measurements.hpp"

namespace eigenbayes::detail {

// In 2D and 3D the state is infinite at a point source, and on a line it has a kink there.

/// Refuses a sensor on a source of its own experiment, and likewise one of the `probes`, if states
/// are wanted there. It is not collective.
void refuse_readings_at_sources(std::span<const PlacedSource> sources, const DistributedMesh& mesh,
                                const Measurements& data, const PointList* probes);

/// Refuses the extreme of a state over places that include a source. Collective.
void refuse_extreme_at_sources(std::span<const PlacedSource> sources, const DistributedMesh& mesh,
                               const FunctionalOptions& functional);

/// Keeps each place once, in their order, less those where the outputs' state is infinite.
void keep_readable_places(std::vector<Point>& places, std::span<const PlacedSource> sources,
                          int dim, double diameter);

/// Raises `oversize` in the cells at each source until they are half as wide as the distance to the
/// nearest sensor. Where one cell holds both, or two that touch, two degrees may agree by chance.
void add_oversize_at_sources(std::span<const PlacedSource> sources, const DistributedMesh& mesh,
                             const Measurements& data, Vector& oversize);

}  // namespace eigenbayes::detail
