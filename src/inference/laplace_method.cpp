#include "inference/laplace_method.hpp"

#include <fmt/format.h>

#include "core/random.hpp"
#include "inference/gaussian_posterior.hpp"
#include "inference/scaled_laplace.hpp"

namespace eigenbayes::detail {
namespace {

/// In posterior standard deviations. On a linear problem the result must pass for exact.
constexpr double answer_tolerance = 1e-4;

/// With log weights of this spread, importance sampling would keep 78% and 2% of the draws.
constexpr double good_log_weight_sd = 0.5;
constexpr double fair_log_weight_sd = 2;

void warn_of_approximation(const Laplace& laplace, const GaussianFit& fit, bool is_exact,
                           Log& log) {
  if (!laplace.mode.converged)
    log.warn("The search for the posterior's mode did not converge, so the mean may be off.");
  if (laplace.truncated) {
    log.warn(fmt::format(
        "The data inform more than the {} directions that were kept, so the standard deviations "
        "are too large.",
        laplace.directions.rows()));
  }
  if (is_exact) return;
  log.warn(fmt::format(
      "This is Laplace's approximation, a Gaussian about the mode, and not the exact posterior. "
      "Its draws' log weights have a standard deviation of {:.2g} (0 is exact): {}",
      fit.log_weight_sd,
      fit.log_weight_sd < good_log_weight_sd   ? "a good fit."
      : fit.log_weight_sd < fair_log_weight_sd ? "a fair fit. A sampler gives exact intervals."
                                               : "a poor fit. Use a sampler for the intervals."));
}

}  // namespace

std::unique_ptr<Posterior> LaplaceMethod::infer(const Vector& data, const Execution& execution) {
  const std::uint64_t seed = replicate_seed(options_.seed, execution.replicate);
  const Comm& ensemble = execution.grid.ensemble;
  const ScalePriors priors = likelihood_.scale_priors(data);
  Potential& potential = likelihood_.potential(data);
  ScaledLaplace fit(potential, priors, answer_tolerance, ensemble, execution.log);
  Laplace& laplace = fit.laplace;

  ScaledPotential scaled(potential, fit.noise, fit.prior);
  const GaussianFit quality = assess_gaussian(scaled, laplace.gaussian(), seed, ensemble);
  warn_of_approximation(laplace, quality, potential.is_quadratic(), execution.log);
  const int rank = laplace.directions.rows();
  PosteriorReport report{
      .method = options_.method == MethodKind::conjugate ? "conjugate" : "laplace",
      .laplace = LaplaceReport{rank, laplace.informed(), quality.log_weight_sd,
                               quality.effective_fraction}};
  fit.quadrature.value().add_to(report, options_.level);

  for (double& value : laplace.mode.z) value *= fit.prior;
  return std::make_unique<GaussianPosterior>(
      Mixture(fit.problem, *fit.quadrature, Matrix::identity(rank)), std::move(laplace.directions),
      std::move(laplace.mode.z), seed, std::move(report));
}

}  // namespace eigenbayes::detail
