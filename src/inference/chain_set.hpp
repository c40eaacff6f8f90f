#pragma once

#include "core/draw_archive.hpp"
#include "inference/chain_plan.hpp"
#include "inference/field_record.hpp"
#include "inference/mode_moves.hpp"
#include "inference/reference_tuner.hpp"
#include "inference/step_tuner.hpp"

namespace eigenbayes::detail {

/// The sampler's own columns, which come before the observer's in every draw.
enum Statistic { potential_statistic, log_density_statistic, divergent_statistic, statistic_count };

/// Counts of what the chains did.
struct Tally {
  double acceptance = 0;  ///< this and the next three, after warm-up
  double moves = 0;
  double divergences = 0;
  /// Those that met no failed solve. A shorter step avoids them, but not the edge of a model's
  /// range.
  double curable_divergences = 0;
  double solves = 0;
  double failed_solves = 0;
};

/// This group's share of the chains, all at the same step.
///
/// A step's random numbers are keyed by the seed, the chain and the step, and whatever chains pool
/// is combined in a way that does not depend on where they run. So neither do their draws.
class ChainSet {
 public:
  ChainSet(const ChainPlan& plan, Atlas& atlas, const Comm& ensemble);

  Range mine() const { return mine_; }
  const std::vector<Variable>& variables() const { return variables_; }
  /// With several modes, the last column holds the one that a draw lies in.
  int column_count() const { return column_count_; }
  /// The steps taken, warm-up included.
  std::int64_t step() const { return step_; }
  /// The plan's, unless the chains have found that fewer steps will do, or that more will pay.
  std::int64_t warmup() const { return windows_.back(); }
  bool chose_warmup() const { return length_ != Warmup::planned; }
  /// The step at which the kept ones begin: the end of warm-up, or the last retuning.
  std::int64_t warmup_end() const { return warmup() + discarded_steps_; }
  /// The thinning after this many kept steps. It never falls, even if a resume allows more draws.
  std::int64_t thin_at(std::int64_t steps) const {
    return plan_.options.thin.value_or(std::max(least_thin_, stride_for(steps, plan_.most_draws)));
  }
  /// In the weightiest mode.
  double step_size() const { return step_sizes_[0]; }
  bool go_side_by_side() const { return atlas_.target(0).takes_batches(); }
  int retunings() const { return retunings_; }
  /// Not if it was given, nor in chains of release 0.1.0, which must go on as they would have.
  bool may_retune() const { return counts_curable_ && !plan_.options.step; }

  /// Places the chains at their first states. Collective.
  void start();
  /// Takes every chain to `end`, or to where warmup() changes. Collective if a window of warm-up
  /// ends on the way.
  void advance(std::int64_t end);
  /// Shortens the step, and makes all steps so far part of the warm-up.
  void retune();

  std::int64_t waiting_draws() const { return std::ssize(draw_steps_); }
  /// The draws since the last call.
  DrawSegment take_draws();
  /// The sums over all chains, and the fewest moves that one made. Collective.
  std::pair<Tally, double> tally() const;
  FieldMoments fields() const;
  /// Of the first chains, up to `count`, on every rank. Collective.
  std::vector<PlainState> last_states(int count);

  ChainCheckpoint checkpoint();
  /// The atlas must come from the same checkpoint.
  void restore(const ChainCheckpoint& saved);

 private:
  /// What a chain learns of one mode in warm-up.
  struct Tuning {
    StepTuner step;
    WarmupMoments moments;
  };
  struct Chain {
    Place place;
    std::vector<Tuning> tunings;
    Tally tally;
    FieldRecord record;
    Vector draws;  ///< draw after draw
    Matrix trail;  ///< its z at each step from which a Warp may be fitted
  };

  /// What a chain needs while it takes steps. Chains that wait for each other have one each.
  struct Lane {
    std::vector<std::unique_ptr<Kernel>> kernels;  ///< for each mode
    Position before{0};
  };

  Chain make_chain() const;
  FieldRecord make_record() const;
  /// Visits every number that a checkpoint must hold.
  void for_each_part(Chain& chain, const std::function<void(std::span<double>)>& visit) const;
  int checkpoint_length() const;
  Task<bool> take_steps(int local, Lane& lane, std::int64_t last, bool gathers_moments);
  void take_all_steps(std::int64_t last, bool gathers_moments);
  void record(Chain& chain, std::int64_t number, std::int64_t kept_step, bool divergent);
  int tuned_directions(int mode) const;
  std::optional<double> median_step(int mode) const;
  bool may_choose_warmup() const;
  void choose(Warmup length);
  bool tunes_every_direction() const { return tuned_directions(0) == atlas_.dimension(); }
  bool may_warp() const { return may_choose_warmup() && tunes_every_direction(); }
  bool is_tuned_enough() const;
  /// The rows of a trail, which are none once there is nothing left to fit.
  int trail_length() const;
  void pool_warp();
  void pool_steps(int mode);
  void pool_reference(int mode);

  const ChainPlan& plan_;
  const SamplerTraits& traits_;
  Atlas& atlas_;
  const Comm& ensemble_;
  Range mine_;
  std::vector<Variable> variables_;
  int observed_columns_ = 0;
  int column_count_ = 0;
  std::vector<Lane> lanes_;
  Vector step_sizes_;  ///< for each mode
  std::vector<Chain> chains_;
  Warmup length_ = Warmup::planned;
  std::vector<std::int64_t> windows_;  ///< of warm-up
  std::int64_t step_ = 0;
  std::int64_t least_thin_ = 1;
  bool counts_curable_ = true;
  int retunings_ = 0;
  std::int64_t discarded_steps_ = 0;
  std::vector<std::int64_t> draw_steps_;
  Vector field_;
};

/// For a checkpoint whose sizes are not the problem's.
[[noreturn]] void refuse_saved_chains();

}  // namespace eigenbayes::detail
