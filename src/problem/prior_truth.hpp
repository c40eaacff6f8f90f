#pragma once

#include "problem/functionals.hpp"
#include "problem/truth.hpp"

namespace eigenbayes::detail {

/// Truths that are drawn from the prior, afresh for each replicate. They owe nothing to the run's
/// cut or its degree: they come from the covariance's own sampler, and are read at a higher degree.
/// All calls are collective over the ranks that share the prior.
class PriorTruth {
 public:
  /// `points` are where each truth is also wanted, and `time` is when functionals take the state.
  /// `model` must outlive it.
  PriorTruth(const ForwardModel& model, const Covariance& covariance,
             std::span<const FunctionalOptions> functionals, double time, const Located& points,
             std::uint64_t seed);

  /// Without noise.
  Replicate draw(int number) const;
  /// The same truth as a function. It refers to this object.
  Coefficient field(int number) const;

 private:
  Vector latent(int number) const;

  const Unknown& unknown_;
  const Partition& sensors_;
  Partition points_;
  std::uint64_t seed_;
  std::unique_ptr<Level> finer_;
  FieldRule rule_;
  std::unique_ptr<FieldMap> readings_;
  std::unique_ptr<FieldMap> states_;  ///< null without functionals of the state
  std::vector<Subject> subjects_;
  std::vector<Vector> weights_;  ///< on the rule, for each other functional
  Vector mean_;                  ///< at the sites: the rule's, the two maps', and the points
  FieldSampler sampler_;
};

}  // namespace eigenbayes::detail
