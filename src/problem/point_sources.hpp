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

/// Whether the state that the outputs give is infinite there.
bool is_at_shown_source(std::span<const PlacedSource> sources, const Point& x, int dim,
                        double diameter);

/// Raises `oversize` in the cells at each source until they are half as wide as the distance to the
/// nearest sensor. Where one cell holds both, or two that touch, two degrees may agree by chance.
void add_oversize_at_sources(std::span<const PlacedSource> sources, const DistributedMesh& mesh,
                             const Measurements& data, Vector& oversize);

}  // namespace eigenbayes::detail
