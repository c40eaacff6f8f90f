#pragma once

#include "problem/measurements.hpp"
#include "problem/placement_options.hpp"

namespace eigenbayes::detail {

/// When a sensor is read, and how precisely.
struct Schedule {
  Vector times;
  Vector sigma;

  int size() const { return static_cast<int>(times.size()); }
};

/// The sensors of a placement. Every rank has all of it.
struct SensorPlan {
  /// Those whose places are settled: the case's own, and then any that have been chosen.
  std::vector<Point> points;
  std::vector<Schedule> schedules;
  int existing = 0;                ///< how many of them are the case's own
  std::vector<std::string> names;  ///< of those, if it names them

  /// Empty once the choice is made.
  std::vector<Point> candidates;
  Schedule schedule;  ///< of each new sensor
  int wanted = 0;

  /// About how many directions of a prior, beyond its smoothest, tell good places from bad.
  int useful_directions() const;
};

/// The readings of the case's own sensors, without values. Those of data.sensors have no times
/// unless there is a data.file. Collective.
Measurements read_existing_sensors(const DataDefaults& defaults, int dim, const Comm& world,
                                   Log& log);

/// Takes those, and appends the readings of the new sensors to them. Until add_candidates() has
/// given them places, they only have distinct ones.
std::shared_ptr<SensorPlan> plan_sensors(const PlacementOptions& options,
                                         const DataDefaults& defaults, Measurements& data);

}  // namespace eigenbayes::detail
