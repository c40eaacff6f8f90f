#pragma once

#include "physics/physics.hpp"
#include "problem/system_sizes.hpp"
#include "spectral/eigenproblem.hpp"

namespace eigenbayes::detail {

struct ParallelOptions {
  std::optional<int> ranks_per_solve;
  std::optional<SolverKind> solver;
  Eigensolver eigensolver = Eigensolver::block;
};

/// The sizes that decide a run's memory.
struct Workload {
  MeshPlan mesh;
  double whole_cells = 0;  ///< that the root holds
  int modes = 0;
  int added_modes = 0;  ///< about how many directions of a whole series' tail will join them
  double observations = 0;
  double sensors = 0;
  double probes = 0;
  double history_times = 0;  ///< at which unknown histories are read
  int histories = 0;
  bool checks_readings = false;  ///< whether the model is also solved at the next degree
  bool is_linear = true;
  bool has_time = false;
  int solves_per_column = 1;
  int state_maps = 0;  ///< the times at which the state is wanted at every node
  int numbers = 0;     ///< of the model
  MapFootprint map;
  int prior_factorisations = 0;
  bool draws_truth = false;
  double section_points = 0;
  double draws = 0;  ///< along each section
  /// The coordinates of priors that every group holds whole, as the conjugate series is not.
  double fixed_coordinates = 0;
  double coordinates_per_node = 0;
  double regions = 0;  ///< on which the one unknown conductivity is constant, if it is; at least 4
  int chains = 0;
  double ess = 0;           ///< that they must reach
  bool has_matrix = false;  ///< whether the posterior comes from G, and is spread if it is large

  double replicated_parameters() const {
    return fixed_coordinates + coordinates_per_node * mesh.nodes();
  }
  /// Roughly, those of factorising the nodes between the regions. Zero if they are not condensed.
  double skeleton_multiplications() const;
};

/// How a run is laid out over the ranks.
struct Allocation {
  int ranks_per_solve = 1;
  SolverKind solver = SolverKind::direct;
  double available_bytes = 0;
  double ranks_per_core = 1;  ///< more than 1 if they take turns
};

double predicted_peak_bytes(const Workload& work, int ranks, int ranks_per_solve,
                            SolverKind solver);

/// The keys that make the mesh, and the data, as large as they are.
struct BlamedKeys {
  std::string mesh;
  std::string data;
};

/// The layout and the solver that fit in memory, within what the case fixes, and promise to be
/// fastest. Refuses a run that cannot fit, naming the key to change. Collective.
Allocation allocate(const Workload& work, const ParallelOptions& fixed, const BlamedKeys& blamed,
                    const Origins& origin, const Comm& world);

}  // namespace eigenbayes::detail
