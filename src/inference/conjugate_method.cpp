#include "inference/conjugate_method.hpp"

#include "core/random.hpp"
#include "inference/gaussian_posterior.hpp"

namespace eigenbayes::detail {

ConjugateMethod::ConjugateMethod(const InferenceOptions& options, const Likelihood& likelihood)
    : options_(options), likelihood_(likelihood), problem_(likelihood.linear.value()) {
  if (DataSpace::pays(problem_)) data_space_.emplace(problem_);
}

// The data's space has no basis of its own, so there only a rotation gives draws that are the same
// on any ranks.
Mixture ConjugateMethod::condition(std::span<const double> signal, const ScalePriors& priors,
                                   PosteriorReport& report) {
  if (priors.unknowns() == 0 && !data_space_) {
    if (!solver_) solver_.emplace(problem_);
    auto [mean, log_evidence] = solver_->condition_on(signal);
    report.log_evidence = log_evidence;
    return {std::move(mean), solver_->covariance()};
  }
  if (!diagonaliser_) diagonaliser_.emplace(data_space_ ? data_space_->problem() : problem_);
  for (;; diagonaliser_->sharpen()) {
    const DiagonalProblem diagonal = diagonaliser_->about_a_fit(signal);
    const ScaleQuadrature quadrature(diagonal, priors);
    if (!diagonaliser_->suffices_for(quadrature)) continue;
    quadrature.add_to(report, options_.level);
    return {diagonal, quadrature, diagonaliser_->rotation()};
  }
}

std::unique_ptr<Posterior> ConjugateMethod::infer(const Vector& data, const Execution& execution) {
  const std::uint64_t seed = replicate_seed(options_.seed, execution.replicate);
  const ScalePriors priors = likelihood_.scale_priors(data);
  PosteriorReport report{.method = "conjugate"};
  Mixture inside = condition(likelihood_.linear_data(data), priors, report);
  const int size = problem_.dimension();
  auto posterior =
      data_space_
          ? std::make_unique<GaussianPosterior>(std::move(inside), data_space_->directions(),
                                                Vector(size), seed, std::move(report))
          : std::make_unique<GaussianPosterior>(std::move(inside), seed, std::move(report));
  posterior->share_among(problem_.holders(size, size));
  return posterior;
}

}  // namespace eigenbayes::detail
