#pragma once

#include "problem/adaptive_mesh.hpp"
#include "problem/case_plan.hpp"
#include "problem/coordinates.hpp"
#include "problem/prediction_error.hpp"

namespace eigenbayes::detail {

/// Gives a problem its unknowns and its model, on a mesh and on knots that suit them. All calls are
/// collective.
class CaseAdaptation {
 public:
  /// Both must outlive it.
  CaseAdaptation(const CasePlan& plan, AdaptiveMesh& mesh);

  /// Refines the mesh as adapt() would, for as long as judging one takes only moments. Returns the
  /// solves that a column takes in time, if it got as far as to know.
  std::optional<int> rehearse();
  void adapt(InverseProblem& problem);
  /// Refuses or warns of what the final mesh misses, and reports its error.
  void judge(InverseProblem& problem) const;

  /// The coordinates of the equation's numbers for which the model was made.
  const Vector& nominal_coordinates() const { return nominal_coordinates_; }
  /// Likewise those of the priors' shapes, if they were fitted.
  const Vector& nominal_shapes() const { return nominal_shapes_; }
  /// Whether the former fit the data, and are no mere guess.
  bool is_piloted() const { return is_piloted_; }
  /// How far the mesh may put each listed state off. It is empty where that was not estimated.
  Vector state_errors() const {
    return prediction_error_ ? prediction_error_->of_states : Vector();
  }

 private:
  const Discretisation& present() const { return *mesh_.present(); }
  PriorRequest request_for(int number) const;
  bool add_field(int number, InverseProblem& problem, ErrorEstimate& error) const;
  void add_others(InverseProblem& problem, int subdivision) const;
  void add_model(InverseProblem& problem) const;
  void prepare_model(InverseProblem& problem);
  void sharpen_priors(InverseProblem& problem);
  void pilot(InverseProblem& problem);
  void rediscretise(int number, const PriorRequest& request, InverseProblem& problem) const;
  Vector values_to_fit(const InverseProblem& problem) const;
  void fit_shapes(InverseProblem& problem);
  Vector oversize(std::span<const Unknown> fitted) const;
  ErrorEstimate foreseen_error(std::span<const Unknown> fitted = {});
  void assess(InverseProblem& problem, ErrorEstimate& error);

  const CasePlan& plan_;
  AdaptiveMesh& mesh_;
  Log& log_;
  StatedEquation stated_;
  std::shared_ptr<const Physics> physics_;
  Vector nominal_coordinates_;
  bool is_piloted_ = false;
  // Of the present mesh:
  std::optional<PredictionError> prediction_error_;
  double detail_oversize_ = 0;
  Vector nominal_shapes_;
  std::vector<std::string> too_sharp_for_;  ///< the keys of priors that rounding limits
};

/// The numbers that end a problem's z, with priors that suit these values of the data.
NumberSet numbers_of(const CasePlan& plan, const InverseProblem& problem, const Vector& values);

}  // namespace eigenbayes::detail
