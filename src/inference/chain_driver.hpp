#pragma once

#include "core/log.hpp"
#include "inference/chain_set.hpp"
#include "inference/draw_summary.hpp"

namespace eigenbayes::detail {

struct ChainResults {
  SamplerReport report;
  KeptDraws draws;
  std::vector<Variable> variables;
  std::map<int, Diagnostics> diagnostics;  ///< of the monitored columns
  FieldMoments fields;
  Matrix last_states;  ///< a row of z for each of the first few chains
};

/// A reference need not be as accurate as an answer.
constexpr double reference_tolerance = 0.5;
Gaussian laplace_reference(Potential& potential, const Comm& ensemble, Log& log);

/// Runs the chains for their fixed length, or until they converge or prove hopeless, with progress
/// and checkpoints. `laplace` is called only if the plan wants that reference and the archive holds
/// no state to continue from. Collective over the whole grid.
ChainResults run_chains(const ChainPlan& plan, Potential& potential, Observer& observer,
                        const std::function<Gaussian()>& laplace, const ProcessGrid& grid,
                        std::shared_ptr<DrawArchive> archive, Log& log);

}  // namespace eigenbayes::detail
