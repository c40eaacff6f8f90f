#include "problem/inverse_problem.hpp"

#include "inference/chain_plan.hpp"

namespace eigenbayes::detail {

int choose_chains(const SamplerOptions& options, const Context& context, int groups) {
  if (options.chains) return *options.chains;
  Identity saved = context.store == nullptr ? Identity() : context.store->resumed_identity();
  return saved.contains("inference.chains") ? std::stoi(saved["inference.chains"])
                                            : default_chains(groups);
}

}  // namespace eigenbayes::detail
