#include "app/commands.hpp"

#include "config/study_options.hpp"
#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/stop_signal.hpp"
#include "results/solve.hpp"
#include "results/write.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int unconverged_status = 3;

void say_warnings(Log& log) {
  for (const std::string& warning : log.warnings()) log.say("warning: " + warning);
}

/// A context that saves to the request's folder, and stops on a signal.
struct InFolder {
  InFolder(const Request& request, const CaseFile& file, const Comm& world, Log& log)
      : store({request.folder, request.existing, file.inputs,
               request.reuse.empty() ? std::nullopt : std::optional(request.reuse)},
              world),
        context{world, log, &store, StopSignal::received} {}

  void announce(const std::string& words) const {
    context.log.say(fmt::format("{}\nResults are in {}", words, store.folder().path().string()));
  }

  Store store;
  Context context;
};

int run(const Request& request, Command command, const CaseFile& file, const Comm& world,
        Log& log) {
  InFolder folder(request, file, world, log);
  Results results = command == Command::basis ? solve_prior(*file.setup, folder.context)
                                              : solve(*file.setup, folder.context);
  write_results(results, file.resolved_text(results.summary.problem.chosen), folder.context);
  folder.announce(describe(results.summary));
  const std::optional<SamplerReport>& sampler = results.summary.posterior.sampler;
  return sampler && !sampler->converged && !file.has_fixed_steps ? unconverged_status : 0;
}

int study(const Request& request, const Comm& world, Log& log) {
  const StudyFile file =
      read_study(request.case_file, request.overrides, request.vary, request.replicates, world);
  InFolder folder(request, file.first, world, log);
  StudyResults results = run_study(file.study, folder.context);
  write_study(results, file.first.resolved_text({}), folder.context);
  folder.announce(results.words + describe(results.summary));
  return results.converged ? 0 : unconverged_status;
}

void check(const Request& request, const CaseFile& file, Context context) {
  const RunPlan plan = make_builder(*file.setup, Command::check, context)->plan();
  const Allocation& allocation = plan.allocation;
  const int ranks = context.world.size();
  Log& log = context.log;
  if (plan.can_adapt)
    log.say("  (the first to be tried; a run refines it if it misses the tolerance)");
  if (plan.work.modes > 0) log.say(fmt::format("modes: {}", plan.work.modes));
  log.say(fmt::format("observations: {}", plan.observations));
  log.say(fmt::format("probes: {:.0f}", plan.work.probes));
  log.say(fmt::format("layout: {} ranks in {} groups, ranks_per_solve = {}, {} solver", ranks,
                      ranks / allocation.ranks_per_solve, allocation.ranks_per_solve,
                      allocation.solver == SolverKind::direct ? "direct" : "multigrid"));
  const double bytes =
      predicted_peak_bytes(plan.work, ranks, allocation.ranks_per_solve, allocation.solver);
  log.say(fmt::format("memory: about {:.0f} MB a rank at the peak, of {} available", bytes / 1e6,
                      format_bytes(allocation.available_bytes)));
  say_warnings(log);
  log.say(fmt::format("{} is valid.", request.case_file));
}

void simulate_to_file(const Request& request, const CaseFile& file, Context context) {
  const std::filesystem::path table = std::filesystem::path(request.folder) / "observations.csv";
  context.world.on_root([&] {
    refuse_if_input(table, file.inputs);
    if (request.existing == Existing::overwrite || !exists(table)) return;
    refuse("{} already exists. Choose another folder with -o, or replace it with --overwrite.",
           table.string());
  });
  const Columns columns = simulate(*file.setup, context);
  context.world.on_root([&] {
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(request.folder, reported_by_the_write);
    write_table(table, columns);
  });
  say_warnings(context.log);
  context.log.say(fmt::format("Wrote {} readings to {}", columns[0].second.size(), table.string()));
}

}  // namespace

int run_case_command(const Request& request, const Comm& world, Log& log) {
  const auto command = static_cast<Command>(request.verb);
  if (command == Command::study) return study(request, world, log);
  const CaseFile file = read_case(request.case_file, request.overrides, command, world);
  if (command == Command::run || command == Command::basis)
    return run(request, command, file, world, log);
  command == Command::check ? check(request, file, {world, log})
                            : simulate_to_file(request, file, {world, log});
  return 0;
}

}  // namespace eigenbayes::detail
