#include "problem/resources.hpp"

#include <thread>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "physics/condensed_poisson.hpp"
#include "physics/conductivity_matrix.hpp"
#include "physics/slow_modes.hpp"
#include "physics/stepped_forms.hpp"
#include "problem/likelihoods.hpp"
#include "problem/run_time.hpp"
#include "spectral/slicing.hpp"

namespace eigenbayes::detail {
namespace {

// The sizes below are estimates, in bytes.
constexpr double idle_rank_bytes = 60e6;  // the program, MPI and PETSc
constexpr double number_bytes = sizeof(double);
/// An entry of a sparse pattern: its index, and the values of `matrices` that share it.
constexpr double entry_bytes(int matrices) { return sizeof(int) + matrices * number_bytes; }
/// For each node: about three blocks of 16 vectors.
constexpr double block_bytes = 400;
constexpr double multigrid_entry_bytes = 20;  // a copy of the matrix, and its coarser levels
constexpr double whole_cell_bytes = 250;      // on the rank that holds the whole mesh
constexpr double local_cell_bytes = 400;      // in a DistributedMesh
constexpr double reading_bytes = 100;         // on every rank
constexpr double located_point_bytes = 700;   // on the rank that has its cell
constexpr double matern_node_bytes = 1000;    // a row of the covariance's factor
constexpr double chain_node_bytes = 100;      // a chain's state and running moments
constexpr double draw_buffer_bytes = 25e6;    // the draws that wait to be saved
constexpr double gaussian_row_bytes = 8200;  // for each coordinate: the rows that are taken at once
/// The informed directions that are allowed for, since their number is not known beforehand.
constexpr double assumed_rank = 500;
constexpr double most_solves_a_column = 20;  // for one time
/// A rank counts its cells' vertices in 32 bits.
constexpr double most_cells_on_a_rank = 7e7;

/// Larger groups, or multigrid, must promise to save this share of the time, and a moment.
constexpr double least_gain_of_groups = 0.1;
constexpr double least_gain_of_multigrid = 0.3;
constexpr double least_seconds_saved = 0.3;

/// For what the sizes above leave out, and for memory that is freed but not given back.
constexpr double margin = 1.15;

struct MemoryUse {
  double basis;  ///< grows with the modes
  double data;   ///< grows with the observations
  double mesh;   ///< the rest
  double total() const { return idle_rank_bytes + margin * (basis + data + mesh); }
};

/// A factor, and the work space of its block solves.
double solver_bytes(const MeshPlan& mesh, int ranks_per_solve, SolverKind solver) {
  const double blocks = block_bytes * mesh.nodes();
  if (solver == SolverKind::multigrid)
    return (multigrid_entry_bytes * matrix_entries(mesh) + 3 * blocks) / ranks_per_solve;
  // A rank's Schur complement, with the copies in which it is sent.
  const double sides =
      ranks_per_solve == 1 ? 0 : std::min(std::log2(ranks_per_solve), 2.0 * mesh.dim());
  const double shared =
      sides * separator_nodes(mesh) / std::pow(ranks_per_solve / 2.0, 1 - 1.0 / mesh.dim());
  return (number_bytes * factor_entries(mesh) + blocks) / ranks_per_solve +
         2 * number_bytes * shared * shared;
}

double conductivity_bytes(const Workload& work, const MeshPlan& mesh) {
  if (!work.map.has_conductivity_field) return 0;
  return mesh.cells * conductivity_bytes_per_cell(mesh.shape, mesh.degree);
}

/// The draws along the sections are copied twice on their way to the file.
double output_bytes(const Workload& work) {
  constexpr double features = 256;  // of a remainder
  const double parameters = work.modes > 0 ? work.modes + work.added_modes
                                           : std::min(work.replicated_parameters(), assumed_rank);
  return number_bytes * (work.section_points * (4 * work.draws + 3 * parameters + 2 * features) +
                         work.draws * parameters);
}

/// While regions are condensed: a row as long as a border for each node and reading.
double condensation_bytes(const Workload& work) {
  if (work.skeleton_multiplications() == 0) return 0;
  const int dim = work.mesh.dim();
  const double border = 2 * dim * std::pow(work.mesh.nodes() / work.regions, 1 - 1.0 / dim);
  const double entries = border * (work.mesh.nodes() + work.observations);
  return number_bytes * std::min(entries, CondensedPoisson::most_extension_entries) +
         work.skeleton_multiplications();
}

/// What chains and Laplace's approximation add, beyond the model's solver.
double field_bytes(const Workload& work, int ranks, int ranks_per_solve) {
  // Up to 16 draws are kept for each effective one, and a column of them is ranked and transformed.
  constexpr double diagnosed_bytes = 16 * 200;
  constexpr double largest_ess = 1e6;  // as in ChainPlan
  if (work.replicated_parameters() == 0) return 0;
  const double nodes = work.mesh.nodes();
  const double rank = std::min({work.observations, work.replicated_parameters(), assumed_rank});
  const double local_chains = std::ceil(static_cast<double>(work.chains) * ranks_per_solve / ranks);
  const double prior =
      work.modes > 0 ? 3 * number_bytes * nodes * work.replicated_parameters() / ranks_per_solve
                     : matern_node_bytes * work.replicated_parameters();
  const double model = conductivity_bytes(work, work.mesh) + condensation_bytes(work) +
                       (work.is_linear ? number_bytes * rank * (nodes + work.observations) : 0);
  return prior + model / ranks_per_solve + 3 * number_bytes * rank * work.replicated_parameters() +
         local_chains * (chain_node_bytes * nodes + 3 * number_bytes * work.observations) +
         diagnosed_bytes * std::min(work.ess, largest_ess) +
         (work.chains > 0 ? draw_buffer_bytes : gaussian_row_bytes * work.replicated_parameters());
}

/// Few sensors are stepped backwards in time once, and every term is kept, or else each reading.
double stepped_sensor_bytes(const Workload& work) {
  const double columns = work.modes + (work.has_matrix ? work.added_modes : 2 * assumed_rank);
  if (!work.has_time || !work.is_linear || work.sensors > columns) return 0;
  const double entries = work.mesh.nodes() * work.sensors * work.solves_per_column;
  const double of_readings = work.mesh.nodes() * std::min<double>(work.observations, columns);
  // The terms may be fewer than foreseen.
  return number_bytes *
         std::min(entries < 2 * most_stepped_entries ? entries : of_readings, most_stepped_entries);
}

/// A Gaussian posterior's maps of the state, in each of its informed directions, and a copy.
double map_bytes(const Workload& work) {
  const double rank = std::min(work.observations, assumed_rank);
  return work.chains > 0 ? 0 : 2 * number_bytes * work.mesh.nodes() * work.state_maps * rank;
}

/// Measured, for a smoother with three knots to a time.
double history_bytes(const Workload& work) {
  constexpr double bytes_per_time = 14000;
  return bytes_per_time * work.history_times * work.histories * (work.histories + 1) / 2;
}

MemoryUse memory_use(const Workload& work, int ranks, int ranks_per_solve, SolverKind solver) {
  const MeshPlan& mesh = work.mesh;
  const MeshPlan finer = at_next_degree(mesh);
  const auto entries_of = [&](const MeshPlan& plan) {
    return matrix_entries(plan) / ranks_per_solve;
  };
  const double nodes = mesh.nodes() / ranks_per_solve;
  // A tail keeps a load and a function for each of its directions, and copies all when it closes.
  const double modes = work.added_modes > 0 ? 2 * work.modes + 3 * work.added_modes : work.modes;
  const double parameters = work.modes + work.added_modes;

  const double factor = solver_bytes(mesh, ranks_per_solve, solver);
  const int slice =
      solver == SolverKind::direct ? std::min(work.modes, slice_target(mesh.dim())) : work.modes;
  const double eigensolver =
      modes > 0 ? factor + number_bytes * nodes * (BlockLanczos::capacity_for(slice) + slice) : 0;
  const double estimate =
      modes > 0 ? entry_bytes(2) * entries_of(finer) + block_bytes * finer.nodes() / ranks_per_solve
                : 0;
  const double check =
      work.checks_readings || finer_solve_is_cheap(mesh)
          ? entry_bytes(4) * entries_of(finer) +
                work.map.factorisations * solver_bytes(finer, ranks_per_solve, solver) +
                conductivity_bytes(work, finer) / ranks_per_solve
          : 0;
  // The sampler of a truth and its model stay, at the next degree, while all the rest is done.
  const double truth = work.draws_truth ? check + (work.prior_factorisations + 2) *
                                                      solver_bytes(finer, ranks_per_solve, solver)
                                        : 0;
  const double answer = work.prior_factorisations * factor + output_bytes(work) + truth +
                        (stepped_sensor_bytes(work) + map_bytes(work)) / ranks_per_solve +
                        field_bytes(work, ranks, ranks_per_solve);
  const int slow = work.has_time && mesh.dim() < 3 && solver == SolverKind::direct
                       ? affordable_slow_modes(most_solves_a_column * parameters)
                       : 0;
  const double slow_search =
      slow > 0 ? factor + number_bytes * nodes * (BlockLanczos::capacity_for(slow) + slow) : 0;
  const double stepping = work.map.factorisations * factor + block_bytes * nodes +
                          std::max(check, answer + slow_search);
  const double squares = (work.added_modes > 0 ? 6 : 4) * parameters * parameters;
  const bool is_spread = work.has_matrix && parameters * parameters >= spread_entries;
  constexpr double rows_in_flight = 2500;
  return {
      .basis = number_bytes * mesh.nodes() * modes / ranks +
               number_bytes * (is_spread ? squares / ranks + rows_in_flight * parameters : squares),
      .data = history_bytes(work) +
              (work.observations + work.probes) *
                  (number_bytes * modes / ranks + reading_bytes +
                   (entry_bytes(1) * element_nodes(mesh) + located_point_bytes) / ranks_per_solve),
      .mesh = work.whole_cells * whole_cell_bytes +
              mesh.cells * local_cell_bytes / ranks_per_solve +
              // While the eigenvalues' error is estimated, the mesh's own matrices are gone.
              std::max(entry_bytes(4) * entries_of(mesh) + std::max(eigensolver, stepping),
                       entry_bytes(0) * entries_of(mesh) + estimate)};
}

}  // namespace

// As the top levels of nested dissection: four regions meet in a cross, and many need nearly all.
double Workload::skeleton_multiplications() const {
  constexpr double of_many_regions = 5;
  if (regions == 0 || mesh.dim() == 1) return 0;
  const double cut = std::pow(mesh.nodes(), 1 - 1.0 / mesh.dim());
  const double count = std::min(regions / 3, of_many_regions) * std::pow(cut, 3);
  return count < CondensedPoisson::most_multiplications ? count : 0;
}

double predicted_peak_bytes(const Workload& work, int ranks, int ranks_per_solve,
                            SolverKind solver) {
  return memory_use(work, ranks, ranks_per_solve, solver).total();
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
  // A group grows for speed only within a node. Chains are better off apart.
  const int on_a_node = world.node().size();
  const double ranks_per_core =
      world.max(std::max(1.0, 1.0 * on_a_node / std::max(std::thread::hardware_concurrency(), 1U)));
  const double widest = world.min(work.is_linear && work.chains == 0 ? on_a_node : 1);
  MemoryUse least{infinity, 0, 0};
  std::optional<Allocation> best;
  double seconds = 0;
  for (const SolverKind solver : {SolverKind::direct, SolverKind::multigrid}) {
    for (int group = 1; group <= world.size(); ++group) {
      if (world.size() % group != 0 || fixed.ranks_per_solve.value_or(group) != group ||
          fixed.solver.value_or(solver) != solver ||
          (!work.map.is_symmetric && solver != SolverKind::direct) ||
          std::max(work.whole_cells, work.mesh.cells / group) > most_cells_on_a_rank) {
        continue;
      }
      const MemoryUse need = memory_use(work, world.size(), group, solver);
      if (need.total() < least.total()) least = need;
      if (need.total() > available) continue;
      const Allocation layout{group, solver, available, ranks_per_core};
      const double its_seconds = predicted_seconds(work, world.size(), layout);
      const double gain =
          best && best->solver != solver ? least_gain_of_multigrid : least_gain_of_groups;
      const bool may_replace =
          best && work.is_linear && group <= std::max<double>(widest, best->ranks_per_solve);
      if (best &&
          (!may_replace || seconds - its_seconds < std::max(gain * seconds, least_seconds_saved)))
        continue;
      best = layout;
      seconds = its_seconds;
    }
  }
  if (best) return *best;
  if (least.total() == infinity) {
    refuse(
        "{} leads to about {:.3g} cells, and one rank can hold {:.0g}. Ask for less, or run on "
        "more ranks, with a coarser file and mesh.subdivide if the mesh comes from one.",
        origin(blamed.mesh), work.mesh.cells, most_cells_on_a_rank);
  }
  const std::string& key = least.data > least.basis + least.mesh ? blamed.data : blamed.mesh;
  refuse(
      "{} leads to about {:.3g} cells, {:.3g} unknowns, {} modes and {:.3g} observations. That "
      "needs {} a rank, and there is {}. Ask for less, or run on more nodes.",
      origin(key), work.mesh.cells, work.mesh.nodes(), work.modes, work.observations,
      format_bytes(least.total()), format_bytes(available));
}

}  // namespace eigenbayes::detail
