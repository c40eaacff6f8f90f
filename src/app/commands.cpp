#include "app/commands.hpp"

#include <fmt/ranges.h>

#include "app/case_words.hpp"
#include "config/placement_section.hpp"
#include "config/study_options.hpp"
#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/stop_signal.hpp"
#include "io/observations_file.hpp"
#include "linalg/petsc_options.hpp"
#include "problem/run_time.hpp"
#include "results/gather.hpp"
#include "results/place.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int unconverged_status = 3;

using Take = std::function<void(Outcome&)>;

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

/// A context that saves to the request's folder, if it has one, and stops on a signal.
struct InFolder {
  InFolder(const Request& request, Command command, const CaseFile& file, const Comm& world,
           Log& log)
      : context{world, log, nullptr, StopSignal::received, request.trusts_drawing} {
    if (request.folder.empty()) return;
    Store::Options options{
        {request.folder, request.existing, file.inputs, planned_files(*file.setup, command)}};
    for (const auto& [name, table] : file.tables) options.results.planned.push_back(name);
    options.offers_reuse = true;
    if (!request.reuse.empty()) options.reuse = request.reuse;
    // A folder may be run from its own case.toml. That stays if it says all that is run, and
    // otherwise it is a result like any other.
    const std::filesystem::path stored = options.results.folder / "case.toml";
    bool runs_stored = false;
    world.on_root(
        [&] { runs_stored = is_among(stored, {request.source.file}) && is_resolved_case(stored); });
    world.broadcast(runs_stored);
    keeps_case = runs_stored && request.source.overrides.empty();
    if (keeps_case) {
      std::erase(options.results.planned, "case.toml");
    } else if (runs_stored) {
      std::erase(options.results.inputs, request.source.file);
    }
    context.store = &store.emplace(options, world);
  }

  std::optional<Store> store;
  Context context;
  bool keeps_case = false;
};

/// Writes the results and sums them up.
void publish(const Request& request, const CaseFile& file, const std::string& words,
             InFolder& folder, Outcome& outcome) {
  Context& context = folder.context;
  Summary& summary = outcome.results.summary;
  warn_of_unused_options(request, context.world, context.log);
  summary.warnings = context.log.warnings();
  for (const auto& [name, table] : file.tables) outcome.case_files[name] = table.text();
  if (!folder.keeps_case)
    outcome.case_files["case.toml"] = file.resolved_text(summary.problem.chosen);
  if (folder.store) write_results(outcome.results, outcome.case_files, context);
  context.log.say(words + describe(summary) +
                  (folder.store ? "\nResults are in " + request.folder : ""));
}

int run(const Request& request, Command command, const CaseFile& file, const Comm& world, Log& log,
        const Take& take) {
  InFolder folder(request, command, file, world, log);
  Context& context = folder.context;
  Solution solution = command == Command::basis
                          ? solve_prior(*file.setup, context)
                          : solve(*make_builder(*file.setup, command, context), context);
  request.keeps_problem ? read_draws(solution.results, world) : solution.inversion.reset();
  Outcome outcome{file.setup, std::move(solution.results), std::move(solution.inversion)};
  publish(request, file, "", folder, outcome);
  const bool has_fixed_steps = outcome.results.chains && file.has_fixed_steps;
  const int status = outcome.results.converged() || has_fixed_steps ? 0 : unconverged_status;
  take(outcome);
  return status;
}

int study(const Request& request, const Comm& world, Log& log, const Take& take) {
  const StudyFile file = read_study(request.source, request.vary, request.replicates, world);
  InFolder folder(request, Command::study, file.first, world, log);
  const StudyResults found = run_study(file.study, folder.context);
  Outcome outcome{.results = {.summary = found.summary,
                              .study = Sheet(found.columns, found.key, found.values),
                              .has_unconverged_replicates = !found.converged}};
  publish(request, file.first, found.words, folder, outcome);
  take(outcome);
  return found.converged ? 0 : unconverged_status;
}

int place(const Request& request, const CaseFile& file, const Comm& world, Log& log,
          const Take& take) {
  InFolder folder(request, Command::place, file, world, log);
  Outcome outcome{file.setup, place_sensors(*file.setup, request.sensors, folder.context)};
  publish(request, file, "", folder, outcome);
  take(outcome);
  return 0;
}

Plan plan_for(const Case& given, Context context) {
  const Case setup = is_for_placement(given, Command::check) ? placement_case(given, 1) : given;
  const RunPlan found = make_builder(setup, Command::check, context)->plan();
  const Allocation& layout = found.allocation;
  const int ranks = context.world.size();
  return {.unknown = unknowns_in_words(setup),
          .method = method_in_words(given),
          .cells = found.work.mesh.cells,
          .degree = found.work.mesh.degree,
          .may_refine = found.can_adapt,
          .modes = found.work.modes,
          .observations = found.observations,
          .probes = static_cast<int>(found.work.probes),
          .ranks = ranks,
          .ranks_per_solve = layout.ranks_per_solve,
          .solver = layout.solver == SolverKind::direct ? "direct" : "multigrid",
          .memory_mb =
              predicted_peak_bytes(found.work, ranks, layout.ranks_per_solve, layout.solver) / 1e6,
          .available_mb = layout.available_bytes / 1e6,
          .seconds = predicted_seconds(found.work, ranks, layout),
          .warnings = context.log.warnings()};
}

void say_plan(const Request& request, const Plan& plan, Log& log) {
  if (plan.may_refine) log.say("  (a run refines it if it misses the tolerance)");
  log.say("unknown: " + plan.unknown);
  log.say("method: " + plan.method);
  if (plan.modes > 0) log.say(fmt::format("modes: {}", plan.modes));
  log.say(fmt::format("observations: {}", plan.observations));
  log.say(fmt::format("probes: {}", plan.probes));
  log.say(fmt::format("layout: {} ranks in {} groups, ranks_per_solve = {}, {} solver", plan.ranks,
                      plan.ranks / plan.ranks_per_solve, plan.ranks_per_solve, plan.solver));
  log.say(fmt::format("memory: about {:.0f} MB a rank at the peak, of {} available", plan.memory_mb,
                      format_bytes(1e6 * plan.available_mb)));
  log.say(fmt::format("time: about {}{}", format_duration(plan.seconds),
                      plan.may_refine ? " on this mesh" : ""));
  say_warnings(log);
  log.say(fmt::format("{} is valid.", request.source.file.string()));
}

Sheet simulate_table(const Request& request, const CaseFile& file, Context context) {
  std::optional<ObservationsFile> table;
  const Names names = simulated_files(*file.setup);
  if (!request.folder.empty())
    table.emplace(request.folder, names, request.existing, file.inputs, context.world);
  Simulation simulation = simulate(*file.setup, context);
  if (table) table->write(simulation.tables);
  warn_of_unused_options(request, context.world, context.log);
  say_warnings(context.log);
  if (table) {
    context.log.say(
        fmt::format("Wrote {} readings to {}{}", simulation.readings,
                    (std::filesystem::path(request.folder) / names[0]).string(),
                    names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : ""));
  }
  return std::move(simulation.all);
}

}  // namespace

int run_case_command(const Request& request, const Comm& world, Log& log, const Take& take) {
  const auto command = static_cast<Command>(request.verb);
  if (command == Command::study) return study(request, world, log, take);
  const CaseFile file = read_case(request.source, command, world);
  if (command == Command::run || command == Command::basis)
    return run(request, command, file, world, log, take);
  if (command == Command::place) return place(request, file, world, log, take);
  const Context context{.world = world, .log = log, .trusts_drawing = request.trusts_drawing};
  Outcome outcome;
  if (command == Command::check) {
    say_plan(request, outcome.plan = plan_for(*file.setup, context), log);
  } else {
    outcome.simulated = simulate_table(request, file, context);
  }
  take(outcome);
  return 0;
}

}  // namespace eigenbayes::detail
