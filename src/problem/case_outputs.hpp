#pragma once

#include "problem/case_plan.hpp"
#include "problem/coordinate_map.hpp"
#include "problem/extremes.hpp"

namespace eigenbayes::detail {

/// Where a study compares its bands with truths from the prior: at points for the first field, or
/// else at times for the first history.
std::vector<Point> coverage_design(const CasePlan& plan, const Discretisation& on);

/// Works out what a case asks of its posterior. All calls are collective over the whole grid.
class CaseOutputs {
 public:
  /// Both must outlive it. The problem has its model and its truth.
  CaseOutputs(const CasePlan& plan, InverseProblem& problem);

  const FunctionalWeights& functionals() const { return functionals_; }
  /// The maps whose readings are outputs.
  std::vector<FieldMap*> maps() const;
  /// Fills in the problem's outputs, once its priors are closed.
  void complete(const Coordinates& coordinates);
  /// The same for the functionals and the numbers alone.
  void complete_numbers(const Coordinates& coordinates);

 private:
  struct States {
    StateOutput output;
    Partition rows;
    std::shared_ptr<FieldMap> map;
  };
  StateOutput finish(States states, const Coordinates& coordinates) const;
  std::shared_ptr<const Remainder> remainder_at_start(const States& states) const;
  Located locate(std::span<const Point> points) const;
  std::optional<Coefficient> truth_of(int unknown) const;
  PointsOutput field_at(int unknown, std::vector<Point> points, bool with_truth, Use use,
                        const Coordinates& coordinates) const;
  void add_numbers(const Coordinates& coordinates);
  void add_fields(const Coordinates& coordinates);
  void add_histories(const Coordinates& coordinates);

  const CasePlan& plan_;
  InverseProblem& problem_;
  Use use_;
  Locator locator_;
  FunctionalWeights functionals_;
  Extremes extremes_;
  std::optional<States> at_points_, on_nodes_;
};

}  // namespace eigenbayes::detail
