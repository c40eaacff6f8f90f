#include "inference/laplace_method.hpp"

#include <fmt/format.h>

#include "core/random.hpp"
#include "inference/gaussian_posterior.hpp"
#include "inference/mode_mixture.hpp"
#include "inference/posterior_modes.hpp"

namespace eigenbayes::detail {
namespace {

/// In posterior standard deviations. On a linear problem the result must pass for exact.
constexpr double answer_tolerance = 1e-4;
/// On another the Gaussian is further off than this anyway, so a costly model stops there.
constexpr double approximate_tolerance = 0.04;
/// The evaluations that the search may take while it has seen one mode: as many as the default
/// sampler allows it.
constexpr double search_budget = 340;
/// In operations, which take some milliseconds. A costly model's search goes by pairs of starts,
/// since a whole batch would take several times as long as the rest of the run.
constexpr double costly_evaluation = 3e7;
/// A lighter mode has no say in whether the answer has converged, or in how well it fits.
constexpr double notable_weight = 1e-3;

/// With log weights of this spread, importance sampling would keep 78% and 2% of the draws.
constexpr double good_log_weight_sd = 0.5;
constexpr double fair_log_weight_sd = 2;

/// Warns of each reason if not.
bool has_converged(const PosteriorModes& found, Log& log) {
  bool converged = true;
  const auto doubt = [&](const std::string& reason) {
    log.warn("Laplace's approximation has not converged. " + reason);
    converged = false;
  };
  if (found.omission != Omission::none) {
    doubt(
        "The posterior has more modes than a mixture can hold, or a ridge of them. Use a sampler.");
  }
  for (const auto& [fit, weight] : found.modes) {
    if (weight < notable_weight) break;
    if (!fit.laplace.mode.converged)
      doubt("The descent to the posterior's mode did not settle, so the mean may be off.");
    if (fit.laplace.truncated) {
      doubt(fmt::format(
          "The data inform more than the {} directions that were kept, so the standard deviations "
          "are too large.",
          fit.laplace.directions.rows()));
    }
  }
  return converged;
}

/// That of the mode whose Gaussian fits worst.
GaussianFit assess_modes(Potential& potential, const PosteriorModes& found, std::uint64_t seed,
                         const ProcessGrid& grid) {
  GaussianFit worst;
  for (const auto& [fit, weight] : found.modes) {
    if (weight < notable_weight) break;
    ScaledPotential scaled(potential, fit.noise, fit.prior);
    const GaussianFit quality = assess_gaussian(scaled, fit.laplace.gaussian(), seed, grid);
    if (!(quality.log_weight_sd < worst.log_weight_sd)) worst = quality;
  }
  return worst;
}

std::unique_ptr<Posterior> gaussian_about(ScaledLaplace fit, PosteriorReport report, double level,
                                          std::uint64_t seed) {
  fit.quadrature.value().add_to(report, level);
  const int rank = fit.laplace.directions.rows();
  return std::make_unique<GaussianPosterior>(
      Mixture(fit.problem, *fit.quadrature,
              std::make_shared<const CyclicMatrix>(Matrix::identity(rank))),
      std::make_shared<const CyclicMatrix>(std::move(fit.laplace.directions)), fit.mode(), seed,
      std::move(report));
}

}  // namespace

void warn_of_approximation(std::size_t modes, const GaussianFit& fit, Log& log) {
  log.warn(fmt::format(
      "This is Laplace's approximation, a Gaussian about {}, and not the exact posterior. "
      "Its draws' log weights have a standard deviation of {:.2g} (0 is exact): {}",
      modes == 1 ? "the mode" : fmt::format("each of {} modes", modes), fit.log_weight_sd,
      fit.log_weight_sd < good_log_weight_sd   ? "a good fit."
      : fit.log_weight_sd < fair_log_weight_sd ? "a fair fit. A sampler gives exact intervals."
                                               : "a poor fit. Use a sampler for the intervals."));
}

std::unique_ptr<Posterior> LaplaceMethod::infer(const Vector& data, const Execution& execution) {
  const std::uint64_t seed = replicate_seed(options_.seed, execution.replicate);
  Potential& potential = likelihood_.potential(data);
  const bool is_costly = potential.cost() > costly_evaluation;
  // A Gaussian crosses no barrier, however low.
  PosteriorModes found = find_posterior_modes(
      potential, likelihood_.scale_priors(data),
      {.tolerance =
           is_costly && !potential.is_quadratic() ? approximate_tolerance : answer_tolerance,
       .crossable_barrier = 0,
       .budget = search_budget,
       .batch_size = is_costly ? 2 : ModeOptions().batch_size,
       .needs_gaussian = true,
       .seed = seed},
      execution.grid, execution.log);
  const bool converged = has_converged(found, execution.log);
  const GaussianFit quality = assess_modes(potential, found, seed, execution.grid);
  if (!potential.is_quadratic()) warn_of_approximation(found.modes.size(), quality, execution.log);
  const Laplace& weightiest = found.modes[0].fit.laplace;
  const PosteriorReport report{
      .method = options_.method == MethodKind::conjugate ? "conjugate" : "laplace",
      .laplace = LaplaceReport{weightiest.directions.rows(), weightiest.informed(),
                               quality.log_weight_sd, quality.effective_fraction, converged}};

  std::vector<std::unique_ptr<Posterior>> parts;
  Vector weights;
  for (WeightedMode& mode : found.modes) {
    // The first part keeps the case's seed, and the others need streams of their own.
    const std::uint64_t own_seed = seed ^ (std::uint64_t{parts.size()} << 32);
    parts.push_back(gaussian_about(std::move(mode.fit), report, options_.level, own_seed));
    weights.push_back(mode.weight);
  }
  if (parts.size() == 1) return std::move(parts[0]);
  return std::make_unique<ModeMixture>(std::move(parts), std::move(weights), potential.dimension(),
                                       options_.level, seed);
}

}  // namespace eigenbayes::detail
