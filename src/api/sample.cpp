#include "api/user_problem.hpp"
#include "app/process.hpp"
#include "core/stop_signal.hpp"
#include "results/solve.hpp"
#include "results/write.hpp"

namespace eigenbayes {

Posterior sample(const Problem& problem, const RunOptions& options) {
  using detail::Existing;
  detail::Process::ensure_running();
  const detail::Comm world = detail::Comm(options.communicator).split(0);
  detail::Log log(world.is_root() && !options.quiet);
  detail::Context context{world, log};
  std::optional<detail::Store> store;
  std::optional<detail::StopSignal> signal;
  if (!options.folder.empty()) {
    const Existing existing = options.resume      ? Existing::resume
                              : options.overwrite ? Existing::overwrite
                                                  : Existing::refuse;
    context.store = &store.emplace(detail::Store::Options{options.folder, existing}, world);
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

int run_main(const std::function<int()>& work) { return detail::Process().exit_status_of(work); }

}  // namespace eigenbayes
