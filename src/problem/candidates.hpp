#pragma once

#include "problem/case_plan.hpp"

// The places from which sensors are chosen. Both calls are collective, and give every rank the
// same points in the same order, however many ranks there are.
namespace eigenbayes::detail {

/// Those of placement.candidates: a table's, or about `count` on a boundary.
std::vector<Point> given_candidates(const CasePlan& plan, const DistributedMesh& mesh, int count);

/// Gives the new sensors in `data` their places. Those are the chosen ones, or before the choice a
/// few well-spread candidates, so that the mesh suits as much information as the sensors will give.
void add_candidates(const CasePlan& plan, const DistributedMesh& mesh, SensorPlan& sensors,
                    Measurements& data);

}  // namespace eigenbayes::detail
