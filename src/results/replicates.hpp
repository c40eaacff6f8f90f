#pragma once

#include "results/replicate_warnings.hpp"
#include "results/solve.hpp"

namespace eigenbayes::detail {

/// What is kept of the replicates of one case, with a row for each.
struct Replicates {
  /// Each functional adds two more columns: whether its interval covers the truth, and the
  /// interval's radius.
  enum Column { error, acceptance, converged, first_functional };

  /// Where each has a truth of its own, two last ones follow, counted from the end: that truth's
  /// norm, and the share of the probes at which the band holds it.
  enum LastColumn { pointwise_coverage = 1, own_norm };

  Replicates(int wanted, int functionals, bool own_truths)
      : rows(wanted, first_functional + 2 * functionals + (own_truths ? own_norm : 0)) {}

  Matrix rows;
  int done = 0;
  double truth_norm = 0;
  double observations = 0;
  std::string warnings;  ///< of the case itself, a line each
  ReplicateWarnings own_warnings;

  // All are collective.

  /// Reads those that the checkpoint has under this name.
  void load(const Checkpoint& checkpoint, const std::string& file, const Comm& world);
  /// Solves for fresh noise until all are done, saving now and then. `label` is for the log.
  void complete(Inversion& inversion, const std::string& label, const std::string& file,
                Context& context);
};

}  // namespace eigenbayes::detail
