#pragma once

#include "problem/functionals.hpp"
#include "problem/truth.hpp"

namespace eigenbayes::detail {

/// The numbers of one replicate's truth, at some attempt.
Vector drawn_numbers(std::span<const Number> numbers, std::uint64_t seed, int replicate,
                     int attempt);

/// The shapes of one unknown's prior in that truth.
Vector drawn_shapes(std::span<const Number> shapes, std::uint64_t seed, int replicate, int unknown);

/// Truths that are drawn from the priors, afresh for each replicate. They owe nothing to the run's
/// cut, its degree or its knots: they come from each covariance's own sampler, and are read at a
/// higher degree. All calls are collective over the ranks that share the priors.
class PriorTruth {
 public:
  struct Wanted {
    std::span<const FunctionalOptions> functionals;
    double time;  ///< at which those take the state by default, and histories end
    /// Where the first field is also wanted, or else the first history.
    std::vector<Site> sites;
    Partition entries;
  };
  /// `model` must outlive it.
  PriorTruth(const ForwardModel& model, std::vector<Number> numbers, const Wanted& wanted,
             std::uint64_t seed);

  /// Without noise.
  Replicate draw(int number) const;
  /// The same truth as functions. They refer to this object.
  Truth truth(int number) const;

 private:
  /// One unknown at its own sites, then at those of the two maps, and then at any that are wanted.
  struct Part {
    const Unknown& unknown;
    std::optional<FieldRule> rule;        ///< its own sites, on the body
    std::unique_ptr<HistoryPrior> finer;  ///< or the knots that are
    int own = 0;
    Vector mean;
    FieldSampler sampler;
    /// In its place, where the prior's shapes are drawn too: makes one for their values.
    std::function<FieldSampler(std::span<const double> values)> sampler_for;
  };
  /// This rank's part of one truth.
  struct Drawn {
    std::vector<Vector> latent, values;  ///< of each unknown at its own sites
    Vector states;
    Vector numbers;  ///< the constants first
  };
  using Functional = std::function<double(const Drawn&)>;
  Functional of_unknown(const FunctionalOptions& functional, double end) const;
  Functional of_state(const FunctionalOptions& functional, double time, Readout& readout) const;
  void complete(int number, const std::vector<Site>& wanted);
  Vector centred(int unknown, int number) const;
  Vector solvable_numbers(int number) const;
  Vector shapes(int unknown, int number) const;
  Vector all_shapes(int number) const;
  Coefficient on_body(int unknown, int number) const;

  const Partition& sensors_;
  std::vector<Number> numbers_;
  Partition points_;
  std::uint64_t seed_;
  std::unique_ptr<Level> finer_;
  std::vector<Part> parts_;
  int shown_ = -1;  ///< the unknown that has the wanted sites
  std::unique_ptr<FieldMap> readings_;
  std::unique_ptr<FieldMap> states_;  ///< null without functionals of the state
  std::vector<Functional> functionals_;
};

}  // namespace eigenbayes::detail
