#pragma once

#include <map>

#include "core/origins.hpp"
#include "fem/field.hpp"
#include "inference/noise.hpp"
#include "mesh/distributed_mesh.hpp"

namespace eigenbayes::detail {

enum class Design { grid, random };

/// One unknown's true value.
struct TrueValue {
  Field field;    ///< for a history an expression in t, and for a number a constant
  Vector values;  ///< one for each region or block, in place of `field`
};

struct TruthOptions {
  std::map<std::string, TrueValue> of;  ///< each unknown's, by name
  bool is_drawn = false;                ///< from the priors, in place of those
  std::optional<int> points;
  Design design = Design::grid;
  std::optional<double> sigma;             ///< of simulated noise, where it differs from data.sigma
  std::optional<double> correlation_time;  ///< likewise
  Vector times;  ///< at which each of the `points` is read, in place of model.time
};

/// True values on one mesh.
struct Truth {
  std::vector<Coefficient> unknowns;
  Vector numbers;
  Vector shapes;  ///< of the fields' priors, where those were drawn too
};

/// A true field on a mesh. `blocks` are its prior's, for a list of values.
Coefficient true_field(const TrueValue& truth, const DistributedMesh& mesh, Sign sign,
                       const std::vector<int>& blocks);

/// One simulated set of data, on every rank.
struct Replicate {
  Vector values;  ///< in the table's order
  /// Where each replicate has a truth of its own: its functionals followed by its numbers and its
  /// priors' shapes, and its values at the probes.
  Vector functionals;
  Vector at_points;
};

/// Adds the noise of one replicate.
void add_noise(Vector& values, const NoiseModel& noise, std::uint64_t seed, int replicate);

}  // namespace eigenbayes::detail
