#include "config/sections.hpp"
#include "linalg/petsc_options.hpp"

namespace eigenbayes::detail {

ParallelOptions read_parallel(Section& root, const ModelOptions& model) {
  Section parallel = root.child("parallel", {"ranks_per_solve", "solver", "eigensolver"});
  ParallelOptions options;
  options.ranks_per_solve = parallel.integer("ranks_per_solve", 1, 1'000'000);
  if (const auto solver = parallel.choice("solver", {"direct", "multigrid"})) {
    options.solver = static_cast<SolverKind>(*solver);
  }
  if (parallel.choice("eigensolver", {"block", "slepc"}) == 1 || has_petsc_options("-eps_"))
    options.eigensolver = Eigensolver::slepc;
  if (options.solver == SolverKind::multigrid && model.physics &&
      model.physics->traits().has_flow) {
    parallel.reject(
        "solver",
        "needs symmetric matrices, and model.velocity makes them otherwise. Leave it out.");
  }
  return options;
}

}  // namespace eigenbayes::detail
