#include "api/findings.hpp"
#include "api/tables.hpp"
#include "app/commands.hpp"
#include "core/error.hpp"
#include "results/gather.hpp"

namespace eigenbayes {
namespace {

detail::Request request_for(detail::Verb verb, const Case& source, const CaseOptions& options) {
  if (options.overwrite && options.resume)
    detail::refuse("--overwrite and --resume exclude each other. Keep one.");
  if (options.folder.empty() && (options.resume || !options.reuse.empty()))
    detail::refuse("--resume and --reuse need a folder for the results. Give one with -o.");
  detail::Request request{
      .verb = verb,
      .source = {source.file.empty() ? "case" : source.file, source.text, source.set, "<set>"},
      .folder = options.folder,
      .petsc_options = options.petsc_options,
      .existing = detail::existing_for(options.overwrite, options.resume),
      .reuse = options.reuse,
      .trusts_drawing = options.trust_drawing,
      .keeps_problem = true};
  for (const auto& [name, table] : source.tables)
    request.source.tables.emplace(name, detail::TableSource(name, detail::to_sheet(table)));
  return request;
}

/// `finish` gets the outcome while PETSc is still at hand.
void perform(const std::function<detail::Request()>& request_of, const CaseOptions& options,
             const std::function<void(detail::Outcome&, const detail::Comm&)>& finish) {
  const detail::Guest guest;
  const detail::Comm world = detail::Comm(options.communicator).split(0);
  detail::Request request;
  world.together([&] { request = request_of(); });
  detail::Log log(world.is_root() && !options.quiet);
  const bool saves = !options.folder.empty() && request.can_stop();
  detail::Guest::listening(options.hooks, saves, world, log, [&] {
    detail::Guest::with_petsc(options.petsc_options, world, [&] {
      detail::run_case_command(request, world, log,
                               [&](detail::Outcome& outcome) { finish(outcome, world); });
    });
  });
}

Result result_of(const std::function<detail::Request()>& request_of, const CaseOptions& options) {
  const auto findings = std::make_shared<detail::Findings>();
  perform(request_of, options, [&](detail::Outcome& outcome, const detail::Comm& world) {
    findings->results = std::move(outcome.results);
    gather_results(findings->results, world);
    findings->case_files = std::move(outcome.case_files);
    if (!outcome.inversion) return;
    findings->values = outcome.inversion->values();
    findings->kept = std::make_shared<detail::KeptProblem>(
        detail::KeptProblem{outcome.setup, std::move(outcome.inversion), findings->values});
  });
  return Result(findings);
}

}  // namespace

Result run(const Case& source, const CaseOptions& options) {
  return result_of([&] { return request_for(detail::Verb::run, source, options); }, options);
}

Result basis(const Case& source, const CaseOptions& options) {
  return result_of([&] { return request_for(detail::Verb::basis, source, options); }, options);
}

Result study(const Case& source, const std::string& vary, int replicates,
             const CaseOptions& options) {
  return result_of(
      [&] {
        if (replicates < 1 || replicates > detail::most_replicates)
          detail::refuse("replicates = {} is outside 1 to {}.", replicates,
                         detail::most_replicates);
        detail::Request request = request_for(detail::Verb::study, source, options);
        request.vary = vary;
        request.replicates = replicates;
        return request;
      },
      options);
}

Result place(const Case& source, int sensors, const CaseOptions& options) {
  return result_of(
      [&] {
        detail::Request request = request_for(detail::Verb::place, source, options);
        request.sensors = sensors;
        return request;
      },
      options);
}

Table simulate(const Case& source, const CaseOptions& options) {
  Table table;
  perform([&] { return request_for(detail::Verb::simulate, source, options); }, options,
          [&](detail::Outcome& outcome, const detail::Comm& world) {
            broadcast(outcome.simulated, world);
            table = detail::to_table(std::move(outcome.simulated));
          });
  return table;
}

Plan check(const Case& source, const CaseOptions& options) {
  Plan plan;
  perform([&] { return request_for(detail::Verb::check, source, options); }, options,
          [&](detail::Outcome& outcome, const detail::Comm& world) {
            plan = std::move(outcome.plan);
            world.broadcast(plan.warnings);
          });
  return plan;
}

}  // namespace eigenbayes
