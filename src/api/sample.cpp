#include "api/user_problem.hpp"
#include "app/process.hpp"
#include "core/stop_signal.hpp"
#include "results/solve.hpp"
#include "results/write.hpp"

namespace eigenbayes {
namespace {

Posterior sample_on(const detail::Comm& world, const Problem& problem, const RunOptions& options) {
  using detail::Existing;
  detail::Log log(world.is_root() && !options.quiet);
  detail::Context context{world, log};
  std::optional<detail::Store> store;
  std::optional<detail::StopSignal> signal;
  if (!options.folder.empty()) {
    const Existing existing = options.resume      ? Existing::resume
                              : options.overwrite ? Existing::overwrite
                                                  : Existing::refuse;
    context.store = &store.emplace(
        detail::Store::Options{
            {options.folder, existing, {}, detail::planned_files_without_a_case()}},
        world);
    context.stop_requested = detail::StopSignal::received;
    signal.emplace();
  }

  detail::UserProblemBuilder builder(problem, options, context);
  detail::Results results = solve(builder, context);
  if (store) write_results(results, "", context);
  const detail::Summary& summary = results.summary;
  log.say(describe(summary));
  return {summary.posterior.sampler.value(), summary.functionals, results.array("mean"),
          results.array("sd"), summary.warnings};
}

}  // namespace

Posterior sample(const Problem& problem, const RunOptions& options) {
  detail::Process::ensure_running();
  Posterior posterior;
  // The user's functions may throw on any rank, between any two messages.
  detail::Comm(options.communicator).split(0).guarded([&](const detail::Comm& world) {
    posterior = sample_on(world, problem, options);
  });
  return posterior;
}

int run_main(const std::function<int()>& work) { return detail::Process().exit_status_of(work); }

}  // namespace eigenbayes
