#pragma once

#include "core/origins.hpp"
#include "fem/field.hpp"
#include "mesh/distributed_mesh.hpp"

namespace eigenbayes::detail {

enum class Design { grid, random };

struct TruthOptions {
  Field field;
  bool is_drawn = false;  ///< from the prior, in place of `field`
  Vector values;          ///< one for each region or block, in place of `field`
  std::optional<int> points;
  Design design = Design::grid;
  std::optional<double> sigma;  ///< of simulated noise, where it differs from data.sigma
};

/// The true unknown on a mesh. `blocks` are the prior's, for a list of values.
Coefficient true_field(const TruthOptions& truth, const DistributedMesh& mesh, Sign sign,
                       const std::vector<int>& blocks, const Origins& origin);

/// One simulated set of data, on every rank.
struct Replicate {
  Vector values;  ///< in the table's order
  /// Where each replicate has a truth of its own: its functionals, and its values at the probes.
  Vector functionals;
  Vector at_points;
};

/// Adds the noise of one replicate.
void add_noise(Vector& values, const Vector& sigma, std::uint64_t seed, int replicate);

}  // namespace eigenbayes::detail
