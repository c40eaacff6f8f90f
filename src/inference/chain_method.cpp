#include "inference/chain_method.hpp"

#include <fmt/format.h>

#include "inference/chain_posterior.hpp"

namespace eigenbayes::detail {
namespace {

/// A reference need not be as accurate as an answer.
constexpr double reference_tolerance = 0.5;
/// A chain passes a barrier of this height many times in its warm-up.
constexpr double crossable_barrier = 2;

PosteriorModes search(Potential& potential, const ScalePriors& priors, const ChainPlan& plan,
                      const Execution& execution) {
  return find_posterior_modes(
      potential, priors,
      {.tolerance = reference_tolerance,
       .crossable_barrier = crossable_barrier,
       .budget = plan.search_budget(),
       .needs_gaussian = plan.reference == Reference::laplace || priors.unknowns() > 0,
       .seed = plan.seed},
      execution.grid, execution.log);
}

ChainModes fresh_modes(Potential& potential, const ScalePriors& priors, const ChainPlan& plan,
                       const Execution& execution) {
  const PosteriorModes found = search(potential, priors, plan, execution);
  ChainModes all{.omission = found.omission};
  for (const auto& [fit, weight] : found.modes)
    all.modes.push_back({joint_gaussian(fit, priors), Centring::of(fit, priors), weight});
  if (plan.reference == Reference::laplace) {
    execution.log.say(fmt::format("reference: Laplace's Gaussian, with {:.0f} informed directions",
                                  found.modes[0].fit.laplace.informed()));
  } else if (all.modes.size() <= 1 && !found.is_rugged) {
    // Chains may start at draws from the prior if there is no minimum to trap them.
    all.modes.resize(1);
    all.modes[0].gaussian = Gaussian::standard(priors.unknowns() + potential.dimension());
  }
  return all;
}

// Chains that were saved before any search go on as they were, but cannot pass for converged if
// one finds what they miss.
ChainModes saved_modes(const ChainCheckpoint& saved, Potential& potential,
                       const ScalePriors& priors, const ChainPlan& plan,
                       const Execution& execution) {
  ChainModes all = ChainModes::load(saved.shared);
  if (all.modes[0].gaussian.dimension() != priors.unknowns() + potential.dimension())
    refuse_saved_chains();
  if (ChainModes::are_in(saved.shared)) return all;
  const PosteriorModes found = search(potential, priors, plan, execution);
  if (!found.is_plain || found.omission != Omission::none) all.omission = Omission::unsearched;
  if (priors.prior.unknown) {
    const ScaledLaplace fit(
        potential, priors, reference_tolerance, execution.grid, execution.log,
        ScaledLaplace::Start::at_medians(Vector(potential.dimension()), priors));
    all.modes[0].centring = Centring::of(fit, priors);
  }
  return all;
}

FarStates far_states(const ChainResults& chains, Atlas& atlas, Potential& potential,
                     const Execution& execution) {
  FarStates far;
  for (int mode = 1; mode < atlas.size(); ++mode)
    far.add_mode(atlas.plain(atlas.gaussian(mode).reference().mean, mode).z, atlas.weight(mode));
  // A quadratic potential never levels off.
  if (chains.report.converged && !potential.is_quadratic() && !chains.variables.empty()) {
    const int coordinates = std::min(chains.variables[0].monitored, potential.dimension());
    std::vector<PlainState> draws = chains.last_states;
    draws.insert(draws.end(), chains.later_states.begin(), chains.later_states.end());
    // A user's model takes no more at once than this rank has chains.
    const int at_once = std::max(execution.grid.ensemble.share(chains.report.chains).size(), 1);
    far.add_shifts(potential, draws, coordinates, at_once, execution.grid, execution.log);
  }
  return far;
}

}  // namespace

std::unique_ptr<Posterior> ChainMethod::infer(const Vector& data, const Execution& execution) {
  const ScalePriors priors = likelihood_.scale_priors(data);
  Potential& potential = likelihood_.potential(data);
  return sample(potential, potential, priors, execution);
}

std::unique_ptr<Posterior> ChainMethod::sample(Potential& potential, Potential& guide,
                                               const ScalePriors& priors,
                                               const Execution& execution) {
  const ProcessGrid& grid = execution.grid;
  const ChainPlan plan(options_.sampler, potential, grid.ensemble.size(),
                       replicate_seed(options_.seed, execution.replicate), options_.draws,
                       options_.wide_draw);
  const std::optional<ChainCheckpoint> saved =
      execution.archive->restore(grid.ensemble.share(plan.chains));
  Atlas atlas(potential, recorder_, priors,
              saved ? saved_modes(*saved, guide, priors, plan, execution)
                    : fresh_modes(guide, priors, plan, execution),
              plan.reference);
  ChainResults chains = run_chains(plan, atlas, saved, grid, execution.archive, execution.log);
  FarStates far = far_states(chains, atlas, potential, execution);
  return std::make_unique<ChainPosterior>(std::move(chains), std::move(far), recorder_, priors,
                                          options_.level, plan.seed, grid.world);
}

}  // namespace eigenbayes::detail
