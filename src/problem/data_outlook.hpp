#pragma once

#include "physics/physics.hpp"
#include "priors/covariance.hpp"
#include "problem/domain.hpp"
#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// What the data will be able to see, judged before any mesh is built. For a design that is still
/// to be made, `data` has one point that stands for all `observations`. `physics` may be null. The
/// result refers to `physics` and `domain`.
DataOutlook data_outlook(const Measurements& data, int observations, const Physics* physics,
                         const Domain& domain, const Comm& world);

/// Says so if all that varies in space has decayed before the first reading. Collective.
std::string describe_late_start(const DataOutlook& outlook, const Measurements& data,
                                double diameter);

}  // namespace eigenbayes::detail
