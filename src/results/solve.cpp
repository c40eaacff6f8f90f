#include "results/solve.hpp"

#include "core/error.hpp"
#include "io/draw_files.hpp"
#include "problem/case.hpp"
#include "problem/simulated_table.hpp"
#include "results/collect.hpp"

namespace eigenbayes::detail {

Session::Session(Context& context, const std::function<Identity()>& identity,
                 double checkpoint_seconds)
    : log_(context.log) {
  if (context.store != nullptr)
    context.store->open(identity(), checkpoint_seconds, log_, context.stop_requested);
  log_.set_stopping_point([&context] {
    if (!context.world.any(context.stop_requested())) return;
    if (Checkpoint* checkpoint = context.checkpoint()) checkpoint->stop();
    throw Interrupted("Stopped on request.");
  });
}

Inversion::Inversion(ProblemBuilder& builder, Context& context)
    : options_(builder.inference()), problem_(builder.build()) {
  warnings_ = context.log.warnings();
  if (!problem_->outputs.readings && problem_->discretisation) return;
  const Log::Stage stage(context.log, "posterior");
  method_ = make_method(options_, problem_->likelihood, problem_->outputs.recording());
}

Execution Inversion::in_memory(Log& log) const {
  return {problem_->grid, log, std::make_shared<MemoryArchive>(problem_->grid.ensemble)};
}

void Inversion::infer(const Vector& values, const Execution& execution) {
  const Log::Stage stage(execution.log, "posterior");
  values_.clear();
  posterior_.reset();
  posterior_ = method_->infer(values, execution);
  values_ = values;
}

Results Inversion::solve(const Vector& values, const Execution& execution, bool with_maps) {
  infer(values, execution);
  // A Gaussian computes its marginals when asked, whereas chains only read theirs.
  const Log::Stage asking(execution.log, posterior_->chains() == nullptr ? "posterior" : "output");
  return collect(*problem_, *posterior_, values, options_, execution.log, with_maps);
}

Solution solve(ProblemBuilder& builder, Context& context) {
  const Session session(
      context, [&] { return builder.identity(); }, builder.checkpoint_seconds());
  auto inversion = std::make_unique<Inversion>(builder, context);
  Execution execution = inversion->in_memory(context.log);
  if (Checkpoint* checkpoint = context.checkpoint())
    execution.archive = std::make_shared<DrawFiles>(*checkpoint, execution.grid);
  Results results = inversion->solve(inversion->problem().values(), execution);
  close_summary(results.summary, context.log, context.world);
  return {std::move(results), std::move(inversion)};
}

Results solve(const Case& setup, Context& context) {
  return solve(*make_builder(setup, Command::run, context), context).results;
}

Solution solve_prior(const Case& setup, Context& context) {
  const std::unique_ptr<CaseBuilder> builder = make_builder(setup, Command::basis, context);
  const Session session(
      context, [&] { return builder->identity(); }, builder->checkpoint_seconds());
  auto inversion = std::make_unique<Inversion>(*builder, context);
  Results results = collect_prior(inversion->problem(), builder->inference().seed);
  close_summary(results.summary, context.log, context.world);
  return {std::move(results), std::move(inversion)};
}

Names simulated_files(const Case& setup) {
  Names names;
  for (const DataOptions& part : setup.data.parts)
    names.push_back(part.name.empty() ? "observations.csv"
                                      : fmt::format("observations-{}.csv", part.name));
  return names.empty() ? Names{"observations.csv"} : names;
}

Simulation simulate(const Case& setup, Context& context) {
  const std::unique_ptr<CaseBuilder> builder = make_builder(setup, Command::simulate, context);
  const std::unique_ptr<const InverseProblem> problem = builder->build();
  const Measurements& data = *problem->data;
  const Vector values = problem->values();
  if (const auto& error = problem->report.time_stepping_error)
    context.log.say(fmt::format("time-stepping: error at most {:.1e}", *error));
  Simulation simulation{.readings = data.size()};
  context.world.on_root([&] {
    const int dim = problem->discretisation->mesh.dim();
    if (data.parts.empty()) {
      simulation.tables = {simulation.all =
                               simulated_table(data, values, dim, setup.data, setup.histories)};
      return;
    }
    simulation.tables = simulated_tables(data, values, dim, setup.data, setup.histories);
    simulation.all = joined_table(data, values, dim);
  });
  return simulation;
}

}  // namespace eigenbayes::detail
