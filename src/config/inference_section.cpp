#include "config/sections.hpp"
#include "inference/chain_plan.hpp"
#include "inference/kernel.hpp"

namespace eigenbayes::detail {
namespace {

/// Beyond this many numbers that enter nonlinearly, chains take fewer solves than quadrature.
constexpr std::size_t most_integrated_numbers = 6;

/// Once any numbers are given.
bool is_linear_case(const Case& setup) {
  const auto is_identity = [](const auto& unknown) { return unknown.link == Link::identity; };
  return (!setup.model.physics || setup.model.physics->traits().is_linear) &&
         std::ranges::all_of(setup.unknowns.fields, is_identity) &&
         std::ranges::all_of(setup.unknowns.histories, is_identity);
}

}  // namespace

void read_inference(Section& root, Case& setup) {
  const bool is_linear = is_linear_case(setup);
  const bool has_few_numbers =
      setup.unknowns.numbers.size() + setup.unknowns.shape_names().size() <=
      most_integrated_numbers;
  Section inference =
      root.child("inference", {"method", "reference", "chains", "warmup", "thin", "start", "step",
                               "steps", "max_steps", "ess", "checkpoint_seconds"});
  // The samplers follow the other methods, in their own order.
  Section::Keys names{"conjugate", "laplace"};
  const auto first_sampler = static_cast<int>(names.size());
  for (const SamplerTraits& traits : all_samplers()) names.emplace_back(traits.name);
  const int choice = inference.choice_or(
      "method", names,
      is_linear && has_few_numbers ? 0 : first_sampler + static_cast<int>(Sampler::hmc));
  InferenceOptions& options = setup.inference;
  options.method = choice < first_sampler ? static_cast<MethodKind>(choice) : MethodKind::chains;
  if (options.method == MethodKind::conjugate && !is_linear) {
    inference.reject("method",
                     "is exact only for a linear model, such as heat, with the identity link. "
                     "Leave it out to sample instead.");
  }

  setup.checkpoint_seconds =
      inference.number_or("checkpoint_seconds", setup.checkpoint_seconds, Bounds::non_negative());

  constexpr std::int64_t most_steps = 1'000'000'000'000;
  SamplerOptions& sampler = options.sampler;
  sampler.chains = inference.integer("chains", 1, 100'000);
  sampler.warmup = inference.integer("warmup", 0, most_steps);
  sampler.steps = inference.integer("steps", 1, most_steps);
  sampler.max_steps = inference.integer("max_steps", 1, most_steps);
  sampler.thin = inference.integer("thin", 1, 1'000'000'000);
  sampler.step = inference.number("step");
  if (sampler.step && !(*sampler.step > 0 && *sampler.step <= 2)) {
    inference.reject("step", "is outside (0, 2]. Leave it out to have it tuned during warm-up.");
  }
  if (sampler.thin > sampler.steps.value_or(sampler.max_steps.value_or(most_steps)))
    inference.reject("thin", "exceeds inference.steps or max_steps, so no draw would be kept.");
  if (options.method != MethodKind::chains) return;
  sampler.method = static_cast<Sampler>(choice - first_sampler);
  sampler.reference =
      inference.choice_or("reference", {"prior", "laplace"}, default_reference(*sampler.method));
  sampler.ess = inference.number_or("ess", sampler.ess, Bounds::positive());
  sampler.start = inference.choice_or("start", {"dispersed", "mean"}, Start::dispersed);
}

}  // namespace eigenbayes::detail
