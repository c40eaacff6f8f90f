#include "inference/scaled_laplace.hpp"

#include <cmath>

namespace eigenbayes::detail {

double ScaledPotential::evaluate(std::span<const double> z, std::span<double> gradient) {
  for (std::size_t i = 0; i < z.size(); ++i) x_[i] = prior_ * z[i];
  const double value = precision_ * plain_.evaluate(x_, gradient);
  for (double& derivative : gradient) derivative *= precision_ * prior_;
  return value;
}

void ScaledPotential::apply_hessian(std::span<const double> /*z*/,
                                    std::span<const double> direction, std::span<double> result) {
  plain_.apply_hessian(x_, direction, result);
  for (double& value : result) value *= precision_ * prior_ * prior_;
}

ScaledLaplace::ScaledLaplace(Potential& potential, const ScalePriors& priors, double tolerance,
                             const Comm& ensemble, Log& log)
    : noise(priors.noise.unknown ? priors.noise.median : 1),
      prior(priors.prior.unknown ? priors.prior.median : 1) {
  // The linearisation holds only nearby, so the factors move by at most five a round.
  constexpr double most_log_change = 1.6;
  // A tenth is close enough, since the quadrature integrates over the factors anyway.
  constexpr double settled_log_change = 0.1;
  constexpr int last_round = 15;  // by which a factor can have moved ten decades
  Vector start(potential.dimension());
  for (int round = 0;; ++round) {
    ScaledPotential scaled(potential, noise, prior);
    laplace = laplace_approximation(scaled, start, tolerance, ensemble, log);
    // Phi + g (y - m) + c (y - m)^2 / 2 along each direction, about the mode m, as a
    // DiagonalProblem in x = prior y at unit noise. The mode's other components count as misfit.
    const Vector mode = product(laplace.directions, laplace.mode.z);
    const Vector gradient = product(laplace.directions, laplace.mode.gradient);
    problem = {.misfit = noise * noise *
                         (2 * laplace.mode.potential +
                          std::max(dot(laplace.mode.z, laplace.mode.z) - dot(mode, mode), 0.0))};
    for (std::size_t k = 0; k < mode.size(); ++k) {
      // A curvature that rounding made too small would let its direction explain all the data.
      constexpr double rounding = 1e-14;
      problem.curvatures.push_back((laplace.curvatures[k] + rounding * laplace.curvatures[0]) *
                                   std::pow(noise / prior, 2));
      problem.centre.push_back(prior * mode[k]);
      problem.gradient.push_back(gradient[k] * noise * noise / prior);
    }
    quadrature.emplace(problem, priors);

    const auto change = [&](ScaleQuadrature::Factor factor, double now) {
      return std::clamp(quadrature->log_moments(factor).first - std::log(now), -most_log_change,
                        most_log_change);
    };
    const double noise_change = change(ScaleQuadrature::noise, noise);
    const double prior_change = change(ScaleQuadrature::prior, prior);
    if (std::max(std::abs(noise_change), std::abs(prior_change)) < settled_log_change ||
        round == last_round)
      return;
    noise *= std::exp(noise_change);
    prior *= std::exp(prior_change);
    start = laplace.mode.z;
    for (double& value : start) value /= std::exp(prior_change);
  }
}

}  // namespace eigenbayes::detail
