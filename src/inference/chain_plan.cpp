#include "inference/chain_plan.hpp"

#include <cmath>

#include "core/error.hpp"
#include "inference/kernel.hpp"

namespace eigenbayes::detail {
namespace {

/// What one chain may spend by default: some ten minutes of a core.
constexpr double operations_per_chain = 2e12;

void validate(const SamplerOptions& options, const SamplerTraits& traits,
              const Potential& potential) {
  if (traits.needs_gradient && !potential.has_gradient()) {
    refuse("the sampler {} needs the potential's gradient. Supply it, or use pcn.", traits.name);
  }
  if (options.reference == Reference::laplace && !potential.has_gradient()) {
    refuse("the Laplace reference needs the potential's gradient. Supply it, or use the prior.");
  }
  if (options.step && !(*options.step > 0 && *options.step <= 2)) {
    refuse("step = {} is outside (0, 2]. Leave it out to have it tuned during warm-up.",
           *options.step);
  }
  if (options.chains.value_or(1) < 1 || options.warmup.value_or(0) < 0 ||
      options.steps.value_or(1) < 1 || options.max_steps.value_or(1) < 1 ||
      options.thin.value_or(1) < 1 || !(options.ess > 0)) {
    refuse("chains, steps, max_steps, thin and ess must be positive, and warmup not negative.");
  }
}

}  // namespace

ChainPlan::ChainPlan(const SamplerOptions& given, const Potential& potential, int groups,
                     std::uint64_t random_seed, int snapshots)
    : options(given),
      method(given.method.value_or(potential.has_gradient() ? Sampler::hmc : Sampler::pcn)),
      reference(given.reference.value_or(default_reference(method))),
      chains(given.chains.value_or(default_chains(groups))),
      warmup(given.warmup.value_or(default_warmup(method, reference))),
      seed(random_seed),
      snapshot_draws(std::max(snapshots, 1000)) {
  const SamplerTraits& traits = traits_of(method);
  validate(options, traits, potential);
  const double solves = std::clamp(operations_per_chain / potential.cost(), 2e5, 1e8);
  max_steps =
      options.max_steps.value_or(static_cast<std::int64_t>(solves / traits.solves_per_step));
  if (options.thin > options.steps.value_or(max_steps)) {
    refuse("thin = {} exceeds the {} steps of a chain, so no draw would be kept.", *options.thin,
           options.steps.value_or(max_steps));
  }
  snapshots_per_chain = 2 * snapshot_draws / chains + 50;
  // The kept draws must be able to hold the ESS that is asked for.
  most_draws = std::max(40'000 / std::max(chains, 4), 1000);
  while (static_cast<double>(most_draws * chains) < 4 * std::min(options.ess, 1e6)) most_draws *= 4;
}

std::vector<std::int64_t> ChainPlan::warmup_windows() const {
  if (warmup < 20) return {warmup};
  if (is_hamiltonian(method)) return {warmup / 10, warmup * 3 / 10, warmup * 8 / 10, warmup};
  return {warmup / 2, warmup};
}

std::int64_t ChainPlan::first_check() const {
  const auto least = static_cast<std::int64_t>(std::min(options.ess, 1e5) / chains);
  return std::min(std::max(least, std::int64_t{100}) * options.thin.value_or(1), max_steps);
}

}  // namespace eigenbayes::detail
