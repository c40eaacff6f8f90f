#include "app/commands.hpp"

#include <fmt/ranges.h>

#include "app/case_words.hpp"
#include "config/study_options.hpp"
#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/stop_signal.hpp"
#include "io/observations_file.hpp"
#include "linalg/petsc_options.hpp"
#include "problem/run_time.hpp"
#include "results/solve.hpp"
#include "results/write.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int unconverged_status = 3;

void say_warnings(Log& log) {
  for (const std::string& warning : log.warnings()) log.say("warning: " + warning);
}

void warn_of_unused_options(const Request& request, const Comm& world, Log& log) {
  if (request.petsc_options.empty()) return;
  const std::vector<std::string> unused = unused_petsc_options(world);
  if (unused.empty()) return;
  log.warn(fmt::format(
      "Nothing used the PETSc option{} {}. Check the spelling. Options of a KSP or a PC need "
      "parallel.solver = \"multigrid\", and those of an EPS a basis that is computed in this run "
      "and is too large for a dense solver.",
      unused.size() == 1 ? "" : "s", fmt::join(unused, ", ")));
}

/// A context that saves to the request's folder, and stops on a signal.
struct InFolder {
  InFolder(const Request& request, Command command, const CaseFile& file, const Comm& world,
           Log& log)
      : context{world, log, nullptr, StopSignal::received, request.trusts_drawing} {
    Store::Options options{
        {request.folder, request.existing, file.inputs, planned_files(*file.setup, command)}};
    if (!request.reuse.empty()) options.reuse = request.reuse;
    // A folder may be run from its own case.toml. That stays if it says all that is run, and
    // otherwise it is a result like any other.
    const std::filesystem::path stored = options.results.folder / "case.toml";
    bool runs_stored = false;
    world.on_root(
        [&] { runs_stored = is_among(stored, {request.case_file}) && is_resolved_case(stored); });
    world.broadcast(runs_stored);
    keeps_case = runs_stored && request.overrides.empty();
    if (keeps_case) {
      std::erase(options.results.planned, "case.toml");
    } else if (runs_stored) {
      std::erase(options.results.inputs, request.case_file);
    }
    context.store = &store.emplace(options, world);
  }

  std::optional<Store> store;
  Context context;
  bool keeps_case = false;
};

void announce(const Request& request, const std::string& words, Log& log) {
  log.say(fmt::format("{}\nResults are in {}", words, request.folder));
}

int run(const Request& request, Command command, const CaseFile& file, const Comm& world,
        Log& log) {
  InFolder folder(request, command, file, world, log);
  Results results = command == Command::basis ? solve_prior(*file.setup, folder.context)
                                              : solve(*file.setup, folder.context);
  warn_of_unused_options(request, world, log);
  write_results(results,
                folder.keeps_case ? "" : file.resolved_text(results.summary.problem.chosen),
                folder.context);
  announce(request, describe(results.summary), log);
  const PosteriorReport& posterior = results.summary.posterior;
  const bool has_fixed_steps = posterior.sampler && file.has_fixed_steps;
  return posterior.converged() || has_fixed_steps ? 0 : unconverged_status;
}

int study(const Request& request, const Comm& world, Log& log) {
  const StudyFile file =
      read_study(request.case_file, request.overrides, request.vary, request.replicates, world);
  InFolder folder(request, Command::study, file.first, world, log);
  StudyResults results = run_study(file.study, folder.context);
  warn_of_unused_options(request, world, log);
  write_study(results, folder.keeps_case ? "" : file.first.resolved_text({}), folder.context);
  announce(request, results.words + describe(results.summary), log);
  return results.converged ? 0 : unconverged_status;
}

void check(const Request& request, const CaseFile& file, Context context) {
  const RunPlan plan = make_builder(*file.setup, Command::check, context)->plan();
  const Allocation& allocation = plan.allocation;
  const int ranks = context.world.size();
  Log& log = context.log;
  if (plan.can_adapt)
    log.say("  (the first to be tried; a run refines it if it misses the tolerance)");
  log.say("unknown: " + unknowns_in_words(*file.setup));
  log.say("method: " + method_in_words(*file.setup));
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
  log.say(fmt::format("time: about {}{}",
                      format_duration(predicted_seconds(plan.work, ranks, allocation)),
                      plan.can_adapt ? " on this mesh" : ""));
  say_warnings(log);
  log.say(fmt::format("{} is valid.", request.case_file));
}

void simulate_to_file(const Request& request, const CaseFile& file, Context context) {
  const ObservationsFile table(request.folder, request.existing, file.inputs, context.world);
  const Simulation simulation = simulate(*file.setup, context);
  table.write(simulation.table);
  warn_of_unused_options(request, context.world, context.log);
  say_warnings(context.log);
  context.log.say(
      fmt::format("Wrote {} readings to {}", simulation.readings, table.path().string()));
}

}  // namespace

int run_case_command(const Request& request, const Comm& world, Log& log) {
  const auto command = static_cast<Command>(request.verb);
  if (command == Command::study) return study(request, world, log);
  const CaseFile file = read_case(request.case_file, request.overrides, command, world);
  if (command == Command::run || command == Command::basis)
    return run(request, command, file, world, log);
  const Context context{.world = world, .log = log, .trusts_drawing = request.trusts_drawing};
  command == Command::check ? check(request, file, context)
                            : simulate_to_file(request, file, context);
  return 0;
}

}  // namespace eigenbayes::detail
