#pragma once

#include "problem/field_variance.hpp"
#include "problem/named_goal.hpp"
#include "problem/sensor_jacobian.hpp"

namespace eigenbayes::detail {

/// A placement's problem as linear models with a goal: one if it is linear, and else one at each of
/// a few draws from the prior. All calls are collective over the whole grid.
class LinearDesigns {
 public:
  /// All must outlive it. `goal` is empty for the field.
  LinearDesigns(const InverseProblem& problem, const std::string& goal, const Origins& origin,
                Log& log);

  struct Design {
    Directions directions;
    DesignPosterior prior;
    SensorJacobian::Rows rows;
  };
  /// Returns how many there were. It leaves out draws for which the model cannot be solved.
  int for_each(std::uint64_t seed, const std::function<void(Design&)>& visit);

  Partition candidates() const { return jacobian_.candidates(); }
  /// Where the choice is made, it is there for any problem with a field.
  const std::optional<FieldVariance>& field() const { return field_; }

 private:
  Directions directions_for(const std::optional<Vector>& gradient) const;

  const InverseProblem& problem_;
  const SensorPlan& plan_;
  const Origins& origin_;
  Log& log_;
  SensorJacobian jacobian_;
  std::optional<NamedGoal> named_;
  std::optional<FieldVariance> field_;
};

}  // namespace eigenbayes::detail
