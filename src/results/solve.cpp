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
  const Log::Stage stage(context.log, "posterior");
  method_ = make_method(options_, problem_->likelihood, problem_->outputs.recording());
}

Results Inversion::solve(const Vector& values, const Execution& execution) {
  const Log::Stage stage(execution.log, "posterior");
  const std::unique_ptr<Posterior> posterior = method_->infer(values, execution);
  // A Gaussian computes its marginals when asked, whereas chains only read theirs.
  const Log::Stage asking(execution.log, posterior->chains() == nullptr ? "posterior" : "output");
  return collect(*problem_, *posterior, values, options_, execution.log);
}

Results solve(ProblemBuilder& builder, Context& context) {
  const Session session(
      context, [&] { return builder.identity(); }, builder.checkpoint_seconds());
  Inversion inversion(builder, context);
  const ProcessGrid& grid = inversion.problem().grid;
  std::shared_ptr<DrawArchive> archive = std::make_shared<MemoryArchive>(grid.ensemble);
  if (Checkpoint* checkpoint = context.checkpoint())
    archive = std::make_shared<DrawFiles>(*checkpoint, grid);
  Results results = inversion.solve(inversion.problem().values(), {grid, context.log, archive});
  close_summary(results.summary, context.log, context.world);
  return results;
}

Results solve(const Case& setup, Context& context) {
  return solve(*make_builder(setup, Command::run, context), context);
}

Results solve_prior(const Case& setup, Context& context) {
  const std::unique_ptr<CaseBuilder> builder = make_builder(setup, Command::basis, context);
  const Session session(
      context, [&] { return builder->identity(); }, builder->checkpoint_seconds());
  Results results = collect_prior(*builder->build(), builder->inference().seed);
  close_summary(results.summary, context.log, context.world);
  return results;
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
    simulation.table = simulated_table(data, values, problem->discretisation->mesh.dim(),
                                       setup.data, setup.histories);
  });
  return simulation;
}

}  // namespace eigenbayes::detail
