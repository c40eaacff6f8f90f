#pragma once

#include "core/origins.hpp"
#include "fem/field.hpp"
#include "mesh/distributed_mesh.hpp"

namespace eigenbayes::detail {

enum class Design { grid, random };

struct TruthOptions {
  Field field;
  Vector values;  ///< one for each region or block, in place of `field`
  std::optional<int> points;
  Design design = Design::grid;
  std::optional<double> sigma;  ///< of simulated noise, where it differs from data.sigma
};

/// The true unknown on a mesh. `blocks` are the prior's, for a list of values.
Coefficient true_field(const TruthOptions& truth, const DistributedMesh& mesh, Sign sign,
                       const std::vector<int>& blocks, const Origins& origin);

/// The truth's readings, to which each replicate adds noise of its own. In the table's order.
struct SyntheticData {
  Vector exact;
  Vector sigma;
  std::uint64_t seed = 0;

  Vector draw(int replicate) const;
};

}  // namespace eigenbayes::detail
