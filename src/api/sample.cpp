#include "api/findings.hpp"
#include "api/user_problem.hpp"
#include "app/process.hpp"
#include "results/gather.hpp"
#include "results/write.hpp"

namespace eigenbayes {
namespace {

detail::Results sample_on(const Problem& problem, const RunOptions& options,
                          detail::Context context) {
  std::optional<detail::Store> store;
  if (!options.folder.empty()) {
    context.store = &store.emplace(
        detail::Store::Options{{options.folder,
                                detail::existing_for(options.overwrite, options.resume),
                                {},
                                detail::planned_files_without_a_case()}},
        context.world);
  }
  detail::UserProblemBuilder builder(problem, options, context);
  detail::Results results = solve(builder, context).results;
  read_draws(results, context.world);
  if (store) write_results(results, {}, context);
  context.log.say(describe(results.summary));
  gather_results(results, context.world);
  return results;
}

}  // namespace

Posterior sample(const Problem& problem, const RunOptions& options) {
  const detail::Guest guest;
  const detail::Comm ranks = detail::Comm(options.communicator).split(0);
  detail::Log log(ranks.is_root() && !options.quiet);
  const auto findings = std::make_shared<detail::Findings>();
  detail::Guest::listening(options.hooks, !options.folder.empty(), ranks, log, [&] {
    // The user's functions may throw on any rank, between any two messages.
    ranks.guarded([&](const detail::Comm& world) {
      findings->results =
          sample_on(problem, options, {world, log, nullptr, detail::StopSignal::received});
    });
  });
  const detail::Results& results = findings->results;
  const detail::Summary& summary = results.summary;
  const std::vector<Estimate>& scales = summary.posterior.scales;
  return {summary.posterior.sampler.value(),
          summary.functionals,
          results.array("mean"),
          results.array("sd"),
          summary.warnings,
          scales.empty() ? std::nullopt : std::optional(scales[0]),
          summary.misfit,
          findings};
}

int run_main(const std::function<int()>& work) { return detail::Process().exit_status_of(work); }

}  // namespace eigenbayes
