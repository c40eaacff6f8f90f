#include "inference/chain_driver.hpp"

#include <fmt/format.h>

#include "inference/laplace.hpp"

namespace eigenbayes::detail {
namespace {

/// The threshold of Vehtari et al. (2021).
constexpr double largest_rhat = 1.01;
/// Rounds are this short so that a signal is answered soon. They do not affect the draws.
constexpr double seconds_per_round = 0.15;
constexpr double least_seconds_per_round = 0.01;
/// A round may be this many times as long as the last, whose timing is rough if it was short.
constexpr int most_round_growth = 8;
/// Draws go to the archive once they take 16 MB.
constexpr std::int64_t most_waiting_values = 2'000'000;
/// A chain is stuck if it has moved at most this share as often as the average one.
constexpr double stuck_share = 0.02;
/// A run warns if more than one trajectory in this many diverged.
constexpr int trajectories_per_divergence = 200;

class ChainDriver {
 public:
  ChainDriver(const ChainPlan& plan, Potential& potential, Observer& observer,
              const ProcessGrid& grid, std::shared_ptr<DrawArchive> archive, Log& log)
      : plan_(plan),
        grid_(grid),
        archive_(std::move(archive)),
        log_(log),
        chains_(plan, potential, observer, grid.ensemble) {
    results_.variables = chains_.variables();
    for (const Variable& variable : results_.variables) {
      for (int k = 0; k < variable.monitored; ++k) monitored_.push_back(variable.first + k);
    }
  }

  ChainResults run(const std::function<Gaussian()>& reference) {
    std::int64_t goal = plan_.first_check();
    if (const std::optional<ChainCheckpoint> saved = archive_->restore(chains_.mine())) {
      chains_.restore(*saved);
      goal = static_cast<std::int64_t>(saved->shared.at("next_check")(0, 0));
      log_.say(fmt::format("resuming {} chains at step {}", plan_.chains, chains_.step()));
    } else {
      chains_.start(reference());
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
    constexpr int states_shown = 3;  // as posterior draws of the field
    results_.last_states = chains_.last_states(states_shown);
    return std::move(results_);
  }

 private:
  std::int64_t kept_steps() const {
    return std::max<std::int64_t>(chains_.step() - plan_.warmup, 0);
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
      if (report.converged || report.steps >= plan_.max_steps) return;
      const auto steps = static_cast<double>(report.steps);
      const auto cap = static_cast<double>(plan_.max_steps);
      const double ess_factor = plan_.options.ess / report.ess_min;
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
    const std::int64_t end = plan_.warmup + kept;
    const std::int64_t most_draws =
        1 + most_waiting_values / (std::int64_t{plan_.chains} * chains_.column_count());
    while (chains_.step() < end) {
      const std::int64_t length = std::min(
          {steps_per_round_, end - chains_.step(), most_draws * chains_.thin_at(kept_steps())});
      const Stopwatch round;
      chains_.advance(chains_.step() + length);
      const double steps_per_second =
          static_cast<double>(length) / grid_.world.max(round.seconds());
      steps_per_round_ = std::clamp<std::int64_t>(
          static_cast<std::int64_t>(
              std::min(steps_per_second * std::clamp(archive_->seconds_between_saves(),
                                                     least_seconds_per_round, seconds_per_round),
                       1e12)),
          1, most_round_growth * steps_per_round_);
      if (chains_.waiting_draws() >= most_draws) flush();
      if (archive_->save_is_due()) save();
      if (!archive_->can_save()) log_.stopping_point();
      show_progress();
    }
  }

  void flush() {
    if (chains_.waiting_draws() > 0)
      archive_->append(chains_.take_draws(), chains_.mine(), plan_.chains);
  }

  void save() {
    flush();
    ChainCheckpoint state = chains_.checkpoint();
    state.shared["next_check"] = Matrix(as_row(Vector{static_cast<double>(goal_)}));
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
        .warmup = plan_.warmup,
        .steps = steps,
        .thin = chains_.thin_at(steps),
        .step = chains_.step_size(),
        .acceptance = tally.acceptance / static_cast<double>(steps * plan_.chains),
        .ess_min = NAN,
        .ess_tail_min = NAN,
        .rhat_max = NAN,
        .solves = static_cast<std::int64_t>(tally.solves),
        .failed_solves = static_cast<std::int64_t>(tally.failed_solves),
        .divergences = static_cast<std::int64_t>(tally.divergences)};
    results_.draws = {archive_, plan_.chains, report.thin, steps};
    const std::vector<Diagnostics> found =
        diagnose_columns(results_.draws, monitored_, bulk_only, grid_.world);
    // A quantity may be constant by its nature, as at a fixed boundary, and then it has no say.
    for (std::size_t k = 0; k < found.size(); ++k) {
      results_.diagnostics[monitored_[k]] = found[k];
      report.ess_min = std::fmin(report.ess_min, found[k].ess);
      report.ess_tail_min = std::fmin(report.ess_tail_min, found[k].ess_tail);
      report.rhat_max = std::fmax(report.rhat_max, found[k].rhat);
    }
    // Among many chains, one that stands still hardly shows in R-hat.
    stuck_ = fewest_moves <= stuck_share * tally.moves / plan_.chains;
    report.converged =
        !stuck_ && report.rhat_max < largest_rhat && report.ess_min >= plan_.options.ess;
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
    const double end =
        static_cast<double>(plan_.warmup) + std::max(static_cast<double>(goal_), expected_end_);
    const auto step = static_cast<double>(chains_.step());
    std::string line = steps == 0
                           ? fmt::format("warm-up: step {} of {}", chains_.step(), plan_.warmup)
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
  const ProcessGrid& grid_;
  std::shared_ptr<DrawArchive> archive_;
  Log& log_;
  ChainSet chains_;
  std::vector<int> monitored_{potential_statistic};
  ChainResults results_;
  bool stuck_ = false;
  std::int64_t goal_ = 0;
  std::int64_t steps_per_round_ = 1;
  std::int64_t first_step_ = 0;
  double expected_end_ = 0;
  double assessed_at_ = 0;
  Stopwatch clock_;
};

void warn_of_trouble(const ChainPlan& plan, const SamplerReport& report, Log& log) {
  if (!report.converged) {
    log.warn(fmt::format(
        "The chains have not converged after {} steps: R-hat is {:.3f} (the target is below {}), "
        "the smallest "
        "ESS {:.0f} (the target is {:g}) and the acceptance rate {:.2g}. Do not rely on these "
        "estimates. {}",
        report.steps, report.rhat_max, largest_rhat, report.ess_min, plan.options.ess,
        report.acceptance,
        plan.options.steps
            ? "Leave out inference.steps to run until they do."
            : "Use the default sampler and step, or raise inference.max_steps and resume."));
  }
  if (report.divergences * trajectories_per_divergence > report.steps * report.chains) {
    log.warn(
        fmt::format("{} of {} trajectories after warm-up diverged, at places where the posterior "
                    "bends too sharply for the step. "
                    "More than about one in a hundred can bias the estimates; then set "
                    "inference.step below {:.2g}.",
                    report.divergences, report.steps * report.chains, report.step));
  }
  if (report.failed_solves > 0) {
    log.warn(fmt::format(
        "{} of {} solves failed, as when the field overflows, and those proposals were rejected.",
        report.failed_solves, report.solves));
  }
}

}  // namespace

Gaussian laplace_reference(Potential& potential, const Comm& ensemble, Log& log) {
  const Log::Stage stage(log, "posterior");
  const Laplace laplace = laplace_approximation(potential, Vector(potential.dimension()),
                                                reference_tolerance, ensemble, log);
  log.say(fmt::format("reference: Laplace's Gaussian, with {:.0f} informed directions",
                      laplace.informed()));
  return laplace.gaussian();
}

ChainResults run_chains(const ChainPlan& plan, Potential& potential, Observer& observer,
                        const std::function<Gaussian()>& laplace, const ProcessGrid& grid,
                        std::shared_ptr<DrawArchive> archive, Log& log) {
  const Log::Stage stage(log, "sampling");
  ChainResults results =
      ChainDriver(plan, potential, observer, grid, std::move(archive), log).run([&] {
        return plan.reference == Reference::laplace ? laplace()
                                                    : Gaussian::standard(potential.dimension());
      });
  warn_of_trouble(plan, results.report, log);
  return results;
}

}  // namespace eigenbayes::detail
