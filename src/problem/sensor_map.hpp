#pragma once

#include "problem/domain.hpp"
#include "problem/informed_tail.hpp"
#include "problem/sensor_plan.hpp"

namespace eigenbayes::detail {

/// A model bound to the sensors of a placement. Its readings on this rank are those of the settled
/// sensors, followed by those of each candidate in turn. Collective over the whole grid.
class SensorMap {
 public:
  /// `model` must outlive it.
  SensorMap(const ForwardModel& model, std::shared_ptr<const SensorPlan> plan,
            const Domain& domain);

  const SensorPlan& plan() const { return *plan_; }
  FieldMap& map() const { return *map_; }
  const Noise& noise() const { return noise_; }
  /// The settled sensors' readings, which are listed sensor after sensor.
  const Partition& settled_rows() const { return settled_rows_; }
  const Partition& candidates() const { return candidates_; }

  enum class Part { settled, candidates };
  /// Random combinations of one part's whitened readings. The candidates together count for as
  /// much as the sensors that will be chosen from them.
  Combinations combinations(Part part) const;

 private:
  std::shared_ptr<const SensorPlan> plan_;
  Partition settled_rows_;
  Partition candidates_;
  Noise noise_{Vector()};
  std::unique_ptr<FieldMap> map_;
};

/// Gives an open prior the directions that the settled sensors and the viewers' outputs see, and
/// those that the candidates see best, and closes it. Collective over the whole grid.
void close_for_candidates(OpenPrior& prior, int unknown, const SensorMap& sensors,
                          const TailViewers& viewers, Log& log);

}  // namespace eigenbayes::detail
