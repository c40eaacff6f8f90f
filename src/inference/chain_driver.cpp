#include "inference/chain_driver.hpp"

#include <fmt/format.h>

#include "inference/mode_visits.hpp"

namespace eigenbayes::detail {
namespace {

/// The threshold of Vehtari et al. (2021).
constexpr double largest_rhat = 1.01;
/// Rounds are this short so that a signal is answered soon. They do not affect the draws.
constexpr double seconds_per_round = 0.15;
/// Chains side by side wait for each other at the end of a round, so slow ones get longer rounds.
constexpr double steps_of_a_slow_round = 8;
constexpr double seconds_of_a_slow_round = 2;
constexpr double least_seconds_per_round = 0.01;
/// A round may be this many times as long as the last, whose timing is rough if it was short.
constexpr int most_round_growth = 8;
/// Draws go to the archive once they take 16 MB.
constexpr std::int64_t most_waiting_values = 2'000'000;
/// A chain is stuck if it has moved at most this share as often as the average one.
constexpr double stuck_share = 0.02;
/// The share of divergent trajectories that can bias the estimates. The step is retuned at a lower
/// one, so that this happens early and little is discarded.
constexpr double harmful_divergence_rate = 0.005;
constexpr double retuning_divergence_rate = 0.003;
/// Fewer may be chance.
constexpr double least_divergences = 3;
/// By then the step is a tenth of what it was, and the trouble is not one of steps.
constexpr int most_retunings = 6;

/// The next kept step at which divergences are counted. It follows no option, so that a lengthened
/// run repeats an unbroken one.
std::int64_t next_divergence_check(std::int64_t kept) {
  constexpr std::int64_t least_spacing = 16;
  constexpr std::int64_t checks_per_doubling = 8;
  const std::int64_t spacing =
      least_spacing * stride_for(kept / least_spacing, 2 * checks_per_doubling - 1);
  return (kept / spacing + 1) * spacing;
}

const char* omission_in_words(Omission omission) {
  if (omission == Omission::too_many)
    return "The posterior has more modes than the chains can weigh. Add readings or narrow the "
           "prior to tell them apart.";
  if (omission == Omission::no_gradient)
    return "Searches from dispersed starts end in separate modes. Supply the potential's gradient, "
           "and the chains will weigh them.";
  return "The posterior has a mode that the saved chains do not visit. Start again with "
         "--overwrite.";
}

class ChainDriver {
 public:
  ChainDriver(const ChainPlan& plan, Atlas& atlas, const ProcessGrid& grid,
              std::shared_ptr<DrawArchive> archive, Log& log)
      : plan_(plan),
        atlas_(atlas),
        grid_(grid),
        archive_(std::move(archive)),
        log_(log),
        chains_(plan, atlas, grid.ensemble) {
    results_.variables = chains_.variables();
    for (const Variable& variable : results_.variables) {
      for (int k = 0; k < variable.monitored; ++k) {
        const int entry = variable.monitored_entry(k);
        monitored_.push_back(variable.first + entry);
        names_.push_back(variable.axis.empty() ? variable.name
                                               : fmt::format("{}[{}]", variable.name, entry));
      }
    }
  }

  ChainResults run(const std::optional<ChainCheckpoint>& saved) {
    std::int64_t goal = plan_.first_check();
    if (saved) {
      chains_.restore(*saved);
      goal = static_cast<std::int64_t>(saved->shared.at("next_check")(0, 0));
      if (saved->shared.contains("first_segment"))
        first_segment_ = static_cast<int>(saved->shared.at("first_segment")(0, 0));
      log_.say(fmt::format("resuming {} chains at step {}", plan_.chains, chains_.step()));
    } else {
      chains_.start();
    }
    first_step_ = chains_.step();
    clock_ = {};
    if (plan_.options.steps) {
      advance_to(*plan_.options.steps);
    } else {
      run_until_converged(goal);
    }
    goal_ = kept_steps();
    save();
    assess(false);
    results_.fields = chains_.fields();
    results_.chose_warmup = chains_.chose_warmup();
    collect_states();
    warn_of_trouble();
    return std::move(results_);
  }

 private:
  std::int64_t kept_steps() const {
    return std::max<std::int64_t>(chains_.step() - chains_.warmup_end(), 0);
  }

  // The checks fall at steps that depend on the draws alone, so a resumed run repeats them.
  void run_until_converged(std::int64_t goal) {
    // No run is given up before 1/300 of its cap, since an early ESS says little, nor unless it
    // would miss the cap by a clear factor.
    constexpr double trial_parts = 300;
    constexpr double hopeless_factor = 2;
    // The ESS is overshot, so that the next check passes. R-hat is trusted less: it is the largest
    // of many noisy values.
    constexpr double ess_margin = 1.05;
    constexpr double rhat_discount = 0.7;
    // Checks are spaced geometrically, to keep their cost small and a poor forecast harmless.
    constexpr double least_growth = 1.2;
    constexpr double most_growth = 3;
    while (true) {
      advance_to(std::min(goal, plan_.max_steps));
      assess(true);
      const SamplerReport& report = results_.report;
      if (settled_ || report.steps >= plan_.max_steps) return;
      const auto steps = static_cast<double>(report.steps);
      const auto cap = static_cast<double>(plan_.max_steps);
      const double ess_factor = std::max(plan_.options.ess / report.ess_min, visit_shortfall_);
      const bool hopeless = !plan_.options.max_steps && steps > cap / trial_parts &&
                            !(steps * ess_factor < hopeless_factor * cap && !stuck_);
      if (hopeless) return;
      // The ESS grows as the steps, and R-hat - 1 falls as their inverse.
      const double factor = std::fmax(ess_margin * ess_factor,
                                      rhat_discount * (report.rhat_max - 1) / (largest_rhat - 1));
      expected_end_ = std::isfinite(factor) ? std::min(steps * factor, cap) : cap;
      goal = static_cast<std::int64_t>(
          std::ceil(std::clamp(expected_end_, least_growth * steps, most_growth * steps)));
    }
  }

  void advance_to(std::int64_t kept) {
    goal_ = kept;
    const std::int64_t most_draws =
        1 + most_waiting_values / (std::int64_t{plan_.chains} * chains_.column_count());
    while (kept_steps() < goal_) {
      const bool watches = can_retune();
      const std::int64_t check = watches ? next_divergence_check(kept_steps()) : goal_;
      const std::int64_t end = chains_.warmup_end() + std::min(goal_, check);
      const std::int64_t length = std::min(
          {steps_per_round_, end - chains_.step(), most_draws * chains_.thin_at(kept_steps())});
      const Stopwatch round;
      chains_.advance(chains_.step() + length);
      const double steps_per_second =
          static_cast<double>(length) / grid_.world.max(round.seconds());
      const double longest =
          std::clamp(steps_of_a_slow_round / steps_per_second, seconds_per_round,
                     chains_.go_side_by_side() ? seconds_of_a_slow_round : seconds_per_round);
      const double seconds =
          std::clamp(archive_->seconds_between_saves(), least_seconds_per_round, longest);
      steps_per_round_ = std::clamp<std::int64_t>(
          static_cast<std::int64_t>(std::min(steps_per_second * seconds, 1e12)), 1,
          most_round_growth * steps_per_round_);
      if (watches && kept_steps() == check) retune_if_divergent();
      if (chains_.waiting_draws() >= most_draws) flush();
      if (archive_->save_is_due()) save();
      if (!archive_->can_save()) log_.stopping_point();
      show_progress();
    }
  }

  // To be shown as draws, and to probe the tails from. The further steps are not saved.
  void collect_states() {
    constexpr int chains = 4;
    constexpr int further_states = 3;
    constexpr int steps_between = 2;
    results_.last_states = chains_.last_states(chains);
    for (int k = 0; k < further_states && is_hamiltonian(plan_.method) && mixed_; ++k) {
      chains_.advance(chains_.step() + steps_between);
      std::ranges::move(chains_.last_states(chains), std::back_inserter(results_.later_states));
    }
  }

  bool can_retune() const {
    return is_hamiltonian(plan_.method) && chains_.may_retune() &&
           chains_.retunings() < most_retunings;
  }

  bool diverges(double divergences, double rate) const {
    return divergences >= least_divergences &&
           divergences > rate * static_cast<double>(kept_steps() * plan_.chains);
  }

  // The draws so far are discarded, so that all that are kept come from one kernel.
  void retune_if_divergent() {
    const double divergences = chains_.tally().first.curable_divergences;
    if (!diverges(divergences, retuning_divergence_rate)) return;
    const std::int64_t trajectories = kept_steps() * plan_.chains;
    chains_.retune();
    log_.say(fmt::format("{:.0f} of {} trajectories diverged: sampling again with a step of {:.2g}",
                         divergences, trajectories, chains_.step_size()));
    first_segment_ = archive_->segments();
    goal_ = plan_.options.steps.value_or(plan_.first_check());
    results_.report = {};
    expected_end_ = 0;
  }

  void flush() {
    if (chains_.waiting_draws() > 0)
      archive_->append(chains_.take_draws(), chains_.mine(), plan_.chains);
  }

  void save() {
    flush();
    ChainCheckpoint state = chains_.checkpoint();
    state.shared["next_check"] = Matrix(as_row(Vector{static_cast<double>(goal_)}));
    state.shared["first_segment"] = Matrix(as_row(Vector{static_cast<double>(first_segment_)}));
    archive_->save(state, chains_.mine(), plan_.chains);
  }

  void assess(bool bulk_only) {
    flush();
    assessed_at_ = clock_.seconds();
    const auto [tally, fewest_moves] = chains_.tally();
    const std::int64_t steps = kept_steps();
    SamplerReport& report = results_.report = {
        .method = traits_of(plan_.method).name,
        .reference = plan_.reference == Reference::prior ? "prior" : "laplace",
        .chains = plan_.chains,
        .warmup = chains_.warmup(),
        .steps = steps,
        .thin = chains_.thin_at(steps),
        .step = chains_.step_size(),
        .acceptance = tally.acceptance / static_cast<double>(steps * plan_.chains),
        .ess_min = NAN,
        .ess_tail_min = NAN,
        .rhat_max = NAN,
        .solves = static_cast<std::int64_t>(tally.solves),
        .failed_solves = static_cast<std::int64_t>(tally.failed_solves),
        .divergences = static_cast<std::int64_t>(tally.divergences),
        .retunings = chains_.retunings(),
        .discarded_steps = chains_.warmup_end() - chains_.warmup()};
    results_.draws = {archive_, plan_.chains, report.thin, steps, first_segment_};
    const std::vector<ColumnCheck> found =
        diagnose_columns(results_.draws, monitored_, bulk_only, grid_.world);
    doubts_.clear();
    // A quantity may be constant by its nature, as at a fixed boundary, and then it has no say.
    for (std::size_t k = 0; k < found.size(); ++k) {
      const Diagnostics& checks = results_.diagnostics[monitored_[k]] = found[k].diagnostics;
      report.ess_min = std::fmin(report.ess_min, checks.ess);
      report.ess_tail_min = std::fmin(report.ess_tail_min, checks.ess_tail);
      report.rhat_max = std::fmax(report.rhat_max, checks.rhat);
    }
    doubt_if_not_finite(found);
    if (atlas_.size() > 1) {
      ModeVisits visits = count_visits(results_.draws, chains_.column_count() - 1, atlas_,
                                       plan_.options.ess, grid_.world);
      report.ess_min = std::fmin(report.ess_min, visits.ess_min);
      report.rhat_max = std::fmax(report.rhat_max, visits.rhat_max);
      report.mode_weights = std::move(visits.shares);
      visit_shortfall_ = visits.shortfall;
    }
    if (atlas_.omission() != Omission::none)
      doubts_.emplace_back(omission_in_words(atlas_.omission()));
    // Among many chains, one that stands still hardly shows in R-hat.
    stuck_ = fewest_moves <= stuck_share * tally.moves / plan_.chains;
    divergent_ = diverges(chains_.may_retune() ? tally.curable_divergences : tally.divergences,
                          harmful_divergence_rate);
    mixed_ = !stuck_ && report.rhat_max < largest_rhat && report.ess_min >= plan_.options.ess &&
             visit_shortfall_ <= 1;
    settled_ = mixed_ && !(divergent_ && can_retune());
    if (divergent_ && chains_.may_retune()) {
      doubts_.push_back(fmt::format(
          "{} of {} trajectories diverged, at a step of {:.2g}. {}", report.divergences,
          steps * plan_.chains, report.step,
          can_retune() ? "A longer run would shorten it."
                       : "The posterior has a cliff or a funnel that no shorter step resolved."));
    }
    report.converged = mixed_ && doubts_.empty();
  }

  void doubt_if_not_finite(const std::vector<ColumnCheck>& found) {
    const auto is_spoilt = [](const ColumnCheck& column) { return column.not_finite > 0; };
    const auto first = std::ranges::find_if(found, is_spoilt);
    if (first == found.end()) return;
    const auto others = std::ranges::count_if(found, is_spoilt) - 1;
    doubts_.push_back(fmt::format(
        "The quantity \"{}\" is NaN or infinite in {:.0f} of {} draws{}. Define it wherever the "
        "potential is finite.",
        names_[first - found.begin()], first->not_finite,
        std::int64_t{results_.draws.per_chain()} * plan_.chains,
        others > 0 ? fmt::format(", and {} more in some", others) : ""));
  }

  void warn_of_trouble() const {
    const SamplerReport& report = results_.report;
    if (!mixed_) {
      log_.warn(fmt::format(
          "The chains have not converged after {} steps: R-hat is {:.3f} (the target is below {}), "
          "the smallest ESS {:.0f} (the target is {:g}) and the acceptance rate {:.2g}. {}Do not "
          "rely on these estimates. {}",
          report.steps, report.rhat_max, largest_rhat, report.ess_min, plan_.options.ess,
          report.acceptance,
          visit_shortfall_ > 1
              ? fmt::format("They have not passed often enough between the posterior's {} modes. ",
                            atlas_.size())
              : "",
          plan_.options.steps
              ? "Leave out inference.steps to run until they do."
              : "Use the default sampler and step, or raise inference.max_steps and resume."));
    }
    for (const std::string& doubt : doubts_) log_.warn("The chains have not converged. " + doubt);
    if (divergent_ && !chains_.may_retune()) {
      log_.warn(fmt::format(
          "{} of {} trajectories after warm-up diverged at the step {:.2g}, which can bias the "
          "estimates. A new run without inference.step shortens it as needed.",
          report.divergences, report.steps * report.chains, report.step));
    }
    if (report.failed_solves > 0) {
      log_.warn(fmt::format(
          "{} of {} solves failed, as when the field overflows, and those proposals were rejected.",
          report.failed_solves, report.solves));
    }
  }

  void show_progress() {
    // A run of fixed length has no checks, so it is assessed for the display whenever its time has
    // doubled, once it is long enough to be watched.
    constexpr int least_steps = 100;
    constexpr double least_seconds = 10;
    const double now = grid_.world.max(clock_.seconds());
    if (plan_.options.steps && kept_steps() > least_steps && now > least_seconds &&
        grid_.world.any(now > 2 * assessed_at_))
      assess(true);
    const std::int64_t steps = kept_steps();
    const double end = static_cast<double>(chains_.warmup_end()) +
                       std::max(static_cast<double>(goal_), expected_end_);
    const auto step = static_cast<double>(chains_.step());
    if (steps == 0 && chains_.retunings() > 0) return;
    std::string line = steps == 0
                           ? fmt::format("warm-up: step {} of {}", chains_.step(), chains_.warmup())
                           : fmt::format("sampling: step {}, acceptance {:.2f}", steps,
                                         chains_.tally().first.acceptance /
                                             static_cast<double>(steps * plan_.chains));
    if (results_.report.steps > 0) {
      line += fmt::format(", R-hat {:.3f}, ESS {:.0f}", results_.report.rhat_max,
                          results_.report.ess_min);
    }
    log_.progress(fmt::format(
        "{}, about {} left", line,
        format_duration((end - step) * now / (step - static_cast<double>(first_step_)))));
  }

  const ChainPlan& plan_;
  const Atlas& atlas_;
  const ProcessGrid& grid_;
  std::shared_ptr<DrawArchive> archive_;
  Log& log_;
  ChainSet chains_;
  std::vector<int> monitored_{potential_statistic};
  std::vector<std::string> names_{"potential"};
  int first_segment_ = 0;

  // As of the last assessment:
  ChainResults results_;
  bool stuck_ = false;
  bool divergent_ = false;
  bool mixed_ = false;    ///< whether R-hat, the ESS and the visits to the modes pass
  bool settled_ = false;  ///< whether more steps would be of no use
  double visit_shortfall_ = 0;
  std::vector<std::string> doubts_;  ///< other reasons not to claim convergence

  std::int64_t goal_ = 0;
  std::int64_t steps_per_round_ = 1;
  std::int64_t first_step_ = 0;
  double expected_end_ = 0;
  double assessed_at_ = 0;
  Stopwatch clock_;
};

}  // namespace

ChainResults run_chains(const ChainPlan& plan, Atlas& atlas,
                        const std::optional<ChainCheckpoint>& saved, const ProcessGrid& grid,
                        std::shared_ptr<DrawArchive> archive, Log& log) {
  const Log::Stage stage(log, "sampling");
  return ChainDriver(plan, atlas, grid, std::move(archive), log).run(saved);
}

}  // namespace eigenbayes::detail
