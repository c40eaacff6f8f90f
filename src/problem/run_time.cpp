#include "problem/run_time.hpp"

#include <cmath>

#include "spectral/slicing.hpp"

namespace eigenbayes::detail {
namespace {

// Measured on the benchmarks' machine, in seconds.
constexpr double start_up = 0.1;
constexpr double per_whole_cell = 6e-6;     // to read or make it, and to send it
constexpr double per_element_entry = 3e-8;  // to assemble all the matrices that a run needs
constexpr double per_ordered_entry = 1e-7;
constexpr double per_flop = 1 / 60e9;
constexpr double per_coordinate = 1e-7;   // of a chain, in its prior and its reference
constexpr double per_matern_node = 2e-4;  // for its kriging weights, variances and draws
/// For one column of a block.
constexpr double per_factor_entry = 7e-11;
constexpr double per_matrix_entry = 2e-10;
constexpr double per_multigrid_entry = 6e-9;
constexpr double per_multigrid_setup_entry = 1.5e-7;
/// One vector takes this many times as long as a column of a block.
constexpr double single_vector = 4;
/// A group waits about this long in a solve, for each halving of its ranks.
constexpr double per_halving = 1e-4;
/// Where ranks take turns on the cores, each message waits for the scheduler.
constexpr double per_crowded_halving = 3e-3;
/// The share of a group's work that one halving adds, in separators and uneven parts. It is taken
/// to grow with the square of their number, which is a guess on the safe side.
constexpr double share_per_halving = 0.05;
/// Groups wait for the slowest, and compete for the cache with copies of the same matrices.
constexpr double slowdown_of_groups = 1.15;

/// The blocks that a run solves for beside the modes: offsets, truths and draws.
constexpr double further_blocks = 2;
/// Maps of the state take the informed directions, and draws of the others.
constexpr double blocks_of_maps = 150;
/// The gradients that a chain takes in warm-up, that all take for an effective draw, and that
/// Laplace's approximation takes.
constexpr double gradients_of_a_warmup = 1500;
constexpr double gradients_of_a_draw = 30;
constexpr double gradients_of_laplace = 600;
/// What a gradient costs where chains go side by side.
constexpr double share_in_a_batch = 0.4;
/// A batch of them on hexahedra, and on condensed regions.
constexpr double per_iterated_node = 2.5e-6;
constexpr double per_batch_multiplication = 3e-10;
constexpr double per_condensed_batch = 2e-4;
constexpr double evaluations_for_a_number = 25;

/// The times of one group.
struct Solves {
  Solves(const MeshPlan& mesh, const Allocation& layout, int groups) {
    const int ranks = layout.ranks_per_solve;
    const double halvings = std::log2(ranks);
    const double entries = matrix_entries(mesh);
    share = (1 + share_per_halving * halvings * halvings) / ranks *
            (groups > 1 ? slowdown_of_groups : 1) * layout.ranks_per_core;
    const bool is_direct = layout.solver == SolverKind::direct;
    const double waiting = (layout.ranks_per_core > 1 ? per_crowded_halving : per_halving) *
                           halvings * (is_direct ? 1 : 10);
    setup = share * (per_element_entry * mesh.cells * std::pow(element_nodes(mesh), 2) +
                     (is_direct ? per_ordered_entry * entries : 0));
    factorisation = waiting + share * (is_direct ? per_flop * factorisation_flops(mesh) +
                                                       single_vector * lanes * per_factor_entry *
                                                           factor_entries(mesh)
                                                 : per_multigrid_setup_entry * entries);
    const double smoothing = (mesh.degree + 1) / 3.0;
    const double column = is_direct
                              ? per_factor_entry * factor_entries(mesh) + per_matrix_entry * entries
                              : per_multigrid_entry * smoothing * entries;
    block = waiting + share * lanes * column;
    vector = waiting + share * single_vector * column;
  }

  double share;  ///< of one rank's time
  double setup;
  double factorisation;
  double block;  ///< with its product
  double vector;
};

double eigenbasis_seconds(const Workload& work, const Solves& solves, int groups,
                          SolverKind solver) {
  if (work.modes == 0) return 0;
  const bool is_direct = solver == SolverKind::direct;
  const int slices = is_direct ? slice_count(work.modes, work.mesh.dim()) : 1;
  const double vectors = BlockLanczos::capacity_for(work.modes / slices);
  // Multigrid's solves must be twice as accurate as in time-stepping.
  const double each = (is_direct ? 3 : 1) * solves.factorisation +
                      (is_direct ? 1 : 2) * vectors / lanes * solves.block +
                      solves.share * per_flop * 2 * work.mesh.nodes() * vectors * vectors;
  return std::ceil(1.0 * slices / groups) * each;
}

double model_seconds(const Workload& work, const Solves& on, double blocks) {
  return work.map.factorisations * on.factorisation + blocks * work.solves_per_column * on.block;
}

double assessment_seconds(const Workload& work, const Allocation& layout, int groups) {
  const Solves solves(work.mesh, layout, groups);
  const Solves finer(at_next_degree(work.mesh), layout, groups);
  double seconds = per_whole_cell * work.whole_cells + solves.setup +
                   eigenbasis_seconds(work, solves, groups, layout.solver);
  if (work.modes > 0) seconds += finer.setup / 3;
  if (work.observations > 0 && (work.checks_readings || finer_solve_is_cheap(work.mesh)))
    seconds += finer.setup + model_seconds(work, finer, 2);
  return seconds;
}

}  // namespace

double assessment_seconds(const Workload& work) { return assessment_seconds(work, {}, 1); }

double predicted_seconds(const Workload& work, int ranks, const Allocation& layout) {
  const int groups = ranks / layout.ranks_per_solve;
  const Solves solves(work.mesh, layout, groups);
  const double terms = work.solves_per_column;
  double seconds = start_up + assessment_seconds(work, layout, groups);
  if (work.observations == 0) return seconds;

  if (work.modes == 0) seconds += per_matern_node * work.replicated_parameters();
  // Every group finds a tail's directions for itself.
  const double added_blocks = 1.0 * work.added_modes / lanes;
  const double parameters = work.modes + work.added_modes;
  double blocks = added_blocks + (work.is_linear ? std::ceil(parameters / lanes / groups) : 0);
  // Few sensors are stepped in place of the columns.
  if (work.is_linear && work.has_time) blocks = std::min(blocks, std::ceil(work.sensors / lanes));
  seconds += model_seconds(work, solves, further_blocks + blocks) +
             work.prior_factorisations * (solves.factorisation + 4 * added_blocks * solves.block);
  if (work.is_linear && work.state_maps > 0) seconds += blocks_of_maps * terms * solves.block;
  seconds += per_flop * parameters * parameters *
             (work.observations + work.mesh.nodes() + parameters) / ranks;

  const double gradient = work.map.factorisations * solves.factorisation +
                          2 * terms * solves.vector + per_coordinate * work.replicated_parameters();
  seconds += std::ceil(evaluations_for_a_number * work.numbers / groups) * gradient;
  if (work.is_linear) return seconds;
  const double chains = std::ceil(1.0 * work.chains / groups);
  const double gradients_of_a_chain =
      gradients_of_a_warmup + gradients_of_a_draw * work.ess / std::max(work.chains, 1);
  const double of_laplace = gradients_of_laplace * gradient;
  if (!work.map.takes_batches || layout.ranks_per_solve > 1)
    return seconds + of_laplace + gradients_of_a_chain * chains * gradient;
  double batch = share_in_a_batch * batch_width * gradient;
  if (work.mesh.shape == Shape::hexahedron)
    batch = std::min(batch, per_iterated_node * work.mesh.nodes());
  const double condensed = per_batch_multiplication * work.skeleton_multiplications();
  if (condensed > 0) batch = std::min(batch, condensed + per_condensed_batch);
  return seconds + (condensed > 0 ? gradients_of_laplace * batch : of_laplace) +
         gradients_of_a_chain * std::ceil(chains / batch_width) * batch;
}

}  // namespace eigenbayes::detail
