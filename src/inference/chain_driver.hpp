#pragma once

#include "core/log.hpp"
#include "inference/chain_set.hpp"
#include "inference/draw_summary.hpp"

namespace eigenbayes::detail {

struct ChainResults {
  SamplerReport report;
  bool chose_warmup = false;
  KeptDraws draws;
  std::vector<Variable> variables;
  std::map<int, Diagnostics> diagnostics;  ///< of the monitored columns
  FieldMoments fields;
  std::vector<PlainState> last_states;   ///< of the first few chains
  std::vector<PlainState> later_states;  ///< from going on a little, where a step goes far
};

/// Runs the chains for their fixed length, or until they converge or prove hopeless, with progress
/// and checkpoints. They continue from `saved`, if that is given. Collective over the whole grid.
ChainResults run_chains(const ChainPlan& plan, Atlas& atlas,
                        const std::optional<ChainCheckpoint>& saved, const ProcessGrid& grid,
                        std::shared_ptr<DrawArchive> archive, Log& log);

}  // namespace eigenbayes::detail
