#include "inference/chain_plan.hpp"

#include <cmath>

#include "core/error.hpp"
#include "inference/kernel.hpp"

namespace eigenbayes::detail {
namespace {

/// What one chain may spend by default: some ten minutes of a core.
constexpr double operations_per_chain = 2e12;
/// Limits on the solves that this buys: a costly model still gets a chance, and a cheap one ends.
constexpr double least_solves = 2e5;
constexpr double most_solves = 1e8;
/// Enough draws for the quantiles of a section.
constexpr int least_snapshots = 1000;
/// The draws that are stored before thinning sets in: 10,000 for each of four chains.
constexpr int stored_draws = 40'000;
constexpr int least_stored_per_chain = 1000;
/// Draws of a whole field are thinned to 320 MB.
constexpr std::int64_t stored_values = 40'000'000;
/// Of a chain, for a meaningful R-hat.
constexpr std::int64_t least_draws = 100;

void validate(const SamplerOptions& options, const SamplerTraits& traits,
              const Potential& potential) {
  if (traits.needs_gradient && !potential.has_gradient()) {
    refuse("the sampler {} needs the potential's gradient. Supply it, or use pcn.", traits.name);
  }
  if (options.reference == Reference::laplace && !potential.can_linearise()) {
    refuse(
        "the Laplace reference needs the potential's gradient, or a forward map. Supply one, or "
        "use the prior.");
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
                     std::uint64_t random_seed, int snapshots, int wide_draw)
    : options(given),
      method(given.method.value_or(potential.has_gradient() ? Sampler::hmc : Sampler::pcn)),
      reference(given.reference.value_or(potential.can_linearise() && !potential.has_gradient()
                                             ? Reference::laplace
                                             : default_reference(method))),
      chains(given.chains.value_or(default_chains(groups))),
      warmup(given.warmup.value_or(default_warmup(method, reference))),
      seed(random_seed),
      snapshot_draws(std::max(snapshots, least_snapshots)) {
  const SamplerTraits& traits = traits_of(method);
  validate(options, traits, potential);
  const double solves =
      std::clamp(operations_per_chain / potential.cost(), least_solves, most_solves);
  max_steps =
      options.max_steps.value_or(static_cast<std::int64_t>(solves / traits.solves_per_step));
  if (options.thin > options.steps.value_or(max_steps)) {
    refuse("thin = {} exceeds the {} steps of a chain, so no draw would be kept.", *options.thin,
           options.steps.value_or(max_steps));
  }
  // A record that doubles its spacing when full may be only half full at the end.
  constexpr int spare_snapshots = 50;
  snapshots_per_chain = 2 * snapshot_draws / chains + spare_snapshots;
  most_draws = std::max(stored_draws / std::max(chains, 4), least_stored_per_chain);
  if (wide_draw > 0)
    most_draws =
        std::clamp<std::int64_t>(stored_values / wide_draw / chains, 2 * least_draws, most_draws);
  // The kept draws must be able to hold the ESS that is asked for, also just after a thinning.
  constexpr double draws_per_ess = 4;
  constexpr double largest_ess = 1e6;  // bounds the storage
  while (static_cast<double>(most_draws * chains) <
         draws_per_ess * std::min(options.ess, largest_ess))
    most_draws *= 4;
  // So must the states that the fields average. Observing them costs about two solves, which at
  // these strides is under a tenth of the steps between, so that longer chains can go on gaining.
  constexpr std::int64_t longest_hamiltonian_stride = 8;
  constexpr std::int64_t longest_stride = 32;
  averaging = {
      static_cast<std::int64_t>(draws_per_ess * std::min(options.ess, largest_ess) / chains),
      traits.is_hamiltonian ? longest_hamiltonian_stride : longest_stride};
}

// As in Stan: the step alone, then windows of growing length for the metric, then the step again.
std::vector<std::int64_t> ChainPlan::warmup_windows(Warmup length) const {
  constexpr int shortest_divided = 20;  // leaves two steps for the first window
  if (warmup < shortest_divided) return {warmup};
  if (!is_hamiltonian(method)) return {warmup / 2, warmup};
  if (length == Warmup::brief) return {warmup / 10, warmup * 3 / 10, warmup * 4 / 10};
  if (length == Warmup::extended)
    return {warmup / 10, warmup * 3 / 10, warmup * 8 / 10, warmup * 16 / 10, warmup * 18 / 10};
  return {warmup / 10, warmup * 3 / 10, warmup * 8 / 10, warmup};
}

bool ChainPlan::may_choose_warmup() const {
  return !options.warmup && !options.step && is_hamiltonian(method);
}

// Independent draws would just reach the ESS here, so an earlier check could hardly pass.
std::int64_t ChainPlan::first_check() const {
  constexpr double largest_ess = 1e5;  // so that a huge target is still checked
  const auto least = static_cast<std::int64_t>(std::min(options.ess, largest_ess) / chains);
  return std::min(std::max(least, least_draws) * options.thin.value_or(1), max_steps);
}

// A share of the cheapest run with a full warm-up. It follows no option that a resume may change.
double ChainPlan::search_budget() const {
  constexpr double share = 0.08;
  constexpr int least_leapfrog_steps = 3;
  const auto steps = static_cast<double>(default_warmup(method, reference) + least_draws);
  return share * default_chains(1) * steps * (is_hamiltonian(method) ? least_leapfrog_steps : 1);
}

}  // namespace eigenbayes::detail
