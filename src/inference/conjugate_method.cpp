#include "inference/conjugate_method.hpp"

#include "core/random.hpp"
#include "inference/gaussian_posterior.hpp"

namespace eigenbayes::detail {

std::unique_ptr<Posterior> ConjugateMethod::infer(const Vector& data, const Execution& execution) {
  const std::uint64_t seed = replicate_seed(options_.seed, execution.replicate);
  const ScalePriors priors = likelihood_.scale_priors(data);
  Vector signal = likelihood_.linear_data(data);
  PosteriorReport report{.method = "conjugate"};
  if (priors.unknowns() == 0) {
    if (!solver_) solver_.emplace(problem_);
    auto [mean, log_evidence] = solver_->condition_on(signal);
    report.log_evidence = log_evidence;
    return std::make_unique<GaussianPosterior>(Mixture(std::move(mean), solver_->covariance()),
                                               seed, std::move(report));
  }

  if (!diagonaliser_) diagonaliser_.emplace(problem_);
  for (;; diagonaliser_->sharpen()) {
    const DiagonalProblem diagonal = diagonaliser_->about_a_fit(signal);
    const ScaleQuadrature quadrature(diagonal, priors);
    if (!diagonaliser_->suffices_for(quadrature)) continue;
    quadrature.add_to(report, options_.level);
    return std::make_unique<GaussianPosterior>(
        Mixture(diagonal, quadrature, diagonaliser_->rotation()), seed, std::move(report));
  }
}

}  // namespace eigenbayes::detail
