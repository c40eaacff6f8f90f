#include "problem/resources.hpp"

#include "core/error.hpp"
#include "core/memory.hpp"
#include "spectral/slicing.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double idle_rank_bytes = 60e6;
/// Nodes and cells are counted in 32 bits on the rank that holds the whole mesh.
constexpr double most_cells = 7e7;

/// The entries in a row of the matrices.
double row_length(const MeshPlan& mesh, int degree) {
  if (mesh.shape == Shape::triangle) return 0.5 * degree * degree + 3 * degree + 3.5;
  if (mesh.shape == Shape::tetrahedron) return 0.17 * std::pow(degree + 3.5, 3);
  return std::pow(degree + 2.0, mesh.dim());
}

/// The fill of nested dissection, with constants measured on compact domains.
double factor_entries(const MeshPlan& mesh) {
  const double nodes = mesh.nodes();
  const double fill = mesh.dim() == 1   ? 6
                      : mesh.dim() == 2 ? 3.2 * std::log2(nodes)
                                        : 13 * std::cbrt(nodes);
  return nodes * (10 + std::max(fill, row_length(mesh, mesh.degree) / 2));
}

struct Demand {
  double basis;  ///< grows with the modes
  double data;   ///< grows with the observations
  double mesh;   ///< the rest
  double total() const { return idle_rank_bytes + basis + data + mesh; }
};

/// A factor, and the work space of its block solves.
double solver_bytes(const MeshPlan& mesh, int ranks_per_solve, SolverKind solver) {
  const double entries = mesh.nodes() * row_length(mesh, mesh.degree);
  const double blocks = 400 * mesh.nodes();
  if (solver == SolverKind::multigrid) return (50 * entries + blocks) / ranks_per_solve;
  if (ranks_per_solve == 1) return 8 * factor_entries(mesh) + blocks;
  // The root orders the whole graph and holds the right-hand sides.
  return (20 * factor_entries(mesh) + 12 * entries + blocks) / ranks_per_solve + 12 * entries +
         blocks;
}

/// What chains and Laplace's approximation add, beyond the model's solver.
double field_bytes(const Workload& work, int ranks, int ranks_per_solve) {
  if (work.replicated_parameters == 0) return 0;
  const double nodes = work.mesh.nodes();
  const double rank = std::min({work.observations, work.replicated_parameters, 500.0});
  const double local_chains = std::ceil(static_cast<double>(work.chains) * ranks_per_solve / ranks);
  const double prior =
      work.modes > 0 ? 8 * nodes * work.modes / ranks_per_solve : 1000 * work.replicated_parameters;
  const double model =
      work.map.bytes_per_matrix_entry * nodes * row_length(work.mesh, work.mesh.degree) +
      (work.is_linear ? 8 * rank * (nodes + work.observations) : 0);
  return prior + model / ranks_per_solve + 24 * rank * work.replicated_parameters +
         local_chains * (100 * nodes + 24 * work.observations) + (work.chains > 0 ? 25e6 : 0);
}

Demand demand(const Workload& work, int ranks, int ranks_per_solve, SolverKind solver) {
  const MeshPlan& mesh = work.mesh;
  MeshPlan finer = mesh;
  ++finer.degree;
  const auto matrix_entries = [&](const MeshPlan& plan) {
    return plan.nodes() * row_length(plan, plan.degree) / ranks_per_solve;
  };
  const double nodes = mesh.nodes() / ranks_per_solve;
  const double modes = work.modes;

  const double factor = solver_bytes(mesh, ranks_per_solve, solver);
  const int slice =
      solver == SolverKind::direct ? std::min(work.modes, slice_target(mesh.dim())) : work.modes;
  const double eigensolver =
      modes > 0 ? factor + 8 * nodes * (BlockLanczos::capacity_for(slice) + slice) : 0;
  const double estimate =
      modes > 0 ? 28 * matrix_entries(finer) + 400 * finer.nodes() / ranks_per_solve : 0;
  const double check =
      work.checks_readings || finer_solve_is_cheap(mesh)
          ? 36 * matrix_entries(finer) +
                work.map.factorisations * solver_bytes(finer, ranks_per_solve, solver)
          : 0;
  const double stepping = work.map.factorisations * factor + 400 * nodes +
                          std::max(check, field_bytes(work, ranks, ranks_per_solve));
  const double element_nodes =
      static_cast<double>(ReferenceCell::of(mesh.shape).lattice(mesh.degree).size());
  return {.basis = 8 * mesh.nodes() * modes / ranks + 32 * modes * modes,
          .data = (work.observations + work.probes) *
                  (8 * modes / ranks + 100 + (12 * element_nodes + 700) / ranks_per_solve),
          .mesh = mesh.cells * (250 + 400.0 / ranks_per_solve) + 36 * matrix_entries(mesh) +
                  std::max({eigensolver, estimate, stepping})};
}

}  // namespace

double factorisation_flops(const MeshPlan& mesh) {
  const double nodes = mesh.nodes();
  return mesh.dim() == 3   ? 20 * nodes * nodes
         : mesh.dim() == 2 ? 30 * std::pow(nodes, 1.5)
                           : 300 * nodes;
}

bool finer_solve_is_cheap(const MeshPlan& mesh) {
  MeshPlan finer = mesh;
  ++finer.degree;
  return factorisation_flops(finer) < 2e9 && finer.nodes() < 1e5;
}

double predicted_peak_bytes(const Workload& work, int ranks, int ranks_per_solve,
                            SolverKind solver) {
  return demand(work, ranks, ranks_per_solve, solver).total();
}

Allocation allocate(const Workload& work, const ParallelOptions& fixed, const BlamedKeys& blamed,
                    const Origins& origin, const Comm& world) {
  if (fixed.ranks_per_solve && world.size() % *fixed.ranks_per_solve != 0) {
    refuse(
        "{} = {} does not divide the {} rank{} of this run. Launch a multiple of it, or leave it "
        "out.",
        origin("parallel.ranks_per_solve"), *fixed.ranks_per_solve, world.size(),
        world.size() == 1 ? "" : "s");
  }
  const double available = memory_per_rank_bytes(world);
  Demand least{Box::far, 0, 0};
  for (const SolverKind solver : {SolverKind::direct, SolverKind::multigrid}) {
    for (int group = 1; group <= world.size(); ++group) {
      if (world.size() % group != 0 || fixed.ranks_per_solve.value_or(group) != group ||
          fixed.solver.value_or(solver) != solver) {
        continue;
      }
      const Demand need = demand(work, world.size(), group, solver);
      if (need.total() <= available && work.mesh.cells <= most_cells)
        return {group, solver, need.total(), available};
      if (need.total() < least.total()) least = need;
    }
  }
  const std::string& key = least.data > least.basis + least.mesh ? blamed.data : blamed.mesh;
  refuse(
      "{} leads to about {:.3g} cells, {:.3g} unknowns, {} modes and {:.3g} observations. That "
      "needs {} a rank, and there is {} (the limit on cells is {:.0g}). Ask for less, or run on "
      "more nodes.",
      origin(key), work.mesh.cells, work.mesh.nodes(), work.modes, work.observations,
      format_bytes(least.total()), format_bytes(available), most_cells);
}

}  // namespace eigenbayes::detail
