#pragma once

#include "problem/case_plan.hpp"
#include "problem/discretisation.hpp"

namespace eigenbayes::detail {

/// What to read for the state at some sites, time after time.
struct StateReadout {
  StateReadout(const Vector& times, std::span<const Site> sites, const Partition& entries);

  Readout readout;
  Partition rows;
};

/// Where a run lists the state: at the probes, or else at the sensors if they are few. There are
/// none if it lists no state.
std::vector<Point> state_points(const CasePlan& plan);
/// A place in or near the mesh, on the one rank that has it. Collective.
std::vector<Site> locate_nearest(const DistributedMesh& mesh, const Point& place);
/// Points that were accepted on an earlier mesh. Collective.
Located locate_again(const Locator& locator, std::span<const Point> points, const Domain& domain);

}  // namespace eigenbayes::detail
