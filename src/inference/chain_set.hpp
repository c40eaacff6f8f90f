#pragma once

#include "core/draw_archive.hpp"
#include "inference/chain_plan.hpp"
#include "inference/field_record.hpp"
#include "inference/reference_tuner.hpp"
#include "inference/step_tuner.hpp"

namespace eigenbayes::detail {

/// The sampler's own columns, which come before the observer's in every draw.
enum Statistic { potential_statistic, log_density_statistic, divergent_statistic, statistic_count };

/// Counts of what the chains did.
struct Tally {
  double acceptance = 0;  ///< this and the next two, after warm-up
  double moves = 0;
  double divergences = 0;
  double solves = 0;
  double failed_solves = 0;
};

/// This group's share of the chains, all at the same step.
///
/// A step's random numbers are keyed by the seed, the chain and the step, and whatever chains pool
/// is combined in a way that does not depend on where they run. So neither do their draws.
class ChainSet {
 public:
  ChainSet(const ChainPlan& plan, Potential& potential, Observer& observer, const Comm& ensemble);

  Range mine() const { return mine_; }
  const std::vector<Variable>& variables() const { return variables_; }
  int column_count() const { return column_count_; }
  /// The steps taken, warm-up included.
  std::int64_t step() const { return step_; }
  /// The thinning after this many steps past warm-up. It never falls, even if a resume allows more
  /// draws.
  std::int64_t thin_at(std::int64_t steps) const {
    return plan_.options.thin.value_or(std::max(least_thin_, stride_for(steps, plan_.most_draws)));
  }
  double step_size() const { return step_size_; }

  /// Places the chains at their first states. Collective.
  void start(Gaussian reference);
  /// Takes every chain to `end`. Collective if a window of warm-up ends on the way.
  void advance(std::int64_t end);

  std::int64_t waiting_draws() const { return std::ssize(draw_steps_); }
  /// The draws since the last call.
  DrawSegment take_draws();
  /// The sums over all chains, and the fewest moves that one made. Collective.
  std::pair<Tally, double> tally() const;
  FieldMoments fields() const;
  /// The z of the first chains, up to `count`, on every rank. Collective.
  Matrix last_states(int count);

  ChainCheckpoint checkpoint();
  void restore(const ChainCheckpoint& saved);

 private:
  struct Chain {
    Position position;
    StepTuner tuner;
    WarmupMoments moments;
    Tally tally;
    FieldRecord record;
    Vector draws;  ///< draw after draw

    /// Visits every number that a checkpoint must hold.
    void for_each_part(const std::function<void(std::span<double>)>& visit);
  };

  Chain make_chain() const;
  void run(Chain& chain, std::int64_t number, std::int64_t end, bool gathers_moments);
  void record(Chain& chain, std::int64_t number, std::int64_t kept_step, bool divergent);
  int tuned_directions() const;
  void pool_steps();
  void pool_reference();

  const ChainPlan& plan_;
  const SamplerTraits& traits_;
  Observer& observer_;
  const Comm& ensemble_;
  Range mine_;
  std::vector<Variable> variables_;
  int column_count_ = statistic_count;
  Target target_;
  std::unique_ptr<Kernel> kernel_;
  std::vector<Chain> chains_;
  std::int64_t step_ = 0;
  std::int64_t least_thin_ = 1;
  double step_size_;
  std::vector<std::int64_t> draw_steps_;
  Vector field_;
};

}  // namespace eigenbayes::detail
