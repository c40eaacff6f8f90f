#include "inference/conjugate_method.hpp"

#include "core/random.hpp"
#include "inference/gaussian_posterior.hpp"

namespace eigenbayes::detail {

const SymmetricEigen& ConjugateMethod::information() {
  if (information_) return *information_;
  SymmetricEigen& eigen = information_.emplace(symmetric_eigen(problem_.information()));
  // Ranks on different processors could pick different eigenvectors.
  problem_.comm.broadcast(eigen.values);
  problem_.comm.broadcast_in_place(eigen.vectors.values());
  for (double& value : eigen.values) value = std::max(value, 0.0);
  return eigen;
}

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

  // In the eigenvectors of A'A the problem is diagonal for every value of the factors.
  const SymmetricEigen& eigen = information();
  DiagonalProblem diagonal{eigen.values, product(eigen.vectors, problem_.project(signal))};
  for (std::size_t i = 0; i < signal.size(); ++i) signal[i] /= problem_.sigma[i];
  diagonal.squared_norm = problem_.comm.sum(dot(signal, signal));
  const ScaleQuadrature quadrature(diagonal, priors);
  quadrature.add_to(report, options_.level);
  return std::make_unique<GaussianPosterior>(Mixture(diagonal, quadrature, eigen.vectors), seed,
                                             std::move(report));
}

}  // namespace eigenbayes::detail
