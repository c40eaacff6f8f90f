#include "inference/scaled_laplace.hpp"

#include <cmath>

#include "inference/agreement.hpp"

namespace eigenbayes::detail {

namespace {

// Laplace's formula, in the field and in the factors' logarithms. The quadrature is better for the
// latter. But it trusts the linearised problem far from the fitted factors, where a descent that
// has stalled can promise any misfit, so it may not exceed the formula by much.
double mass_of(const ScaledLaplace& fit, const ScalePriors& priors) {
  constexpr double most_excess = 3;
  double sum = fit.laplace.log_volume() - fit.laplace.mode.objective();
  if (priors.unknowns() == 0) return sum;
  sum -= priors.observations * std::log(fit.noise);
  for (const auto& [factor, law, value] :
       {std::tuple(ScaleQuadrature::noise, priors.noise, fit.noise),
        std::tuple(ScaleQuadrature::prior, priors.prior, fit.prior)}) {
    if (!law.unknown) continue;
    sum += std::log(fit.quadrature->log_moments(factor).second / ScalePrior::log_sd) -
           std::pow(std::log(value / law.median) / ScalePrior::log_sd, 2) / 2;
  }
  return std::fmin(fit.quadrature->log_evidence(), sum + most_excess);
}

}  // namespace

double ScaledPotential::evaluate(std::span<const double> z, std::span<double> gradient) {
  for (std::size_t i = 0; i < z.size(); ++i) x_[i] = prior_ * z[i];
  const double value = precision_ * plain_.evaluate(x_, gradient);
  for (double& derivative : gradient) derivative *= precision_ * prior_;
  return value;
}

void ScaledPotential::evaluate_batch(ConstView z, std::span<double> values, View gradients) {
  Matrix x(z);
  for (double& value : x.values()) value *= prior_;
  plain_.evaluate_batch(x, values, gradients);
  for (double& value : values) value *= precision_;
  if (gradients.cols > 0) scale_rows(gradients, Vector(z.rows, precision_ * prior_));
}

void ScaledPotential::apply_hessians(std::span<const double> /*z*/, ConstView directions,
                                     View results) {
  plain_.apply_hessians(x_, directions, results);
  for (int k = 0; k < results.rows; ++k) {
    for (double& value : results.row(k)) value *= precision_ * prior_ * prior_;
  }
}

ScaledLaplace::Start ScaledLaplace::Start::at_medians(Vector z, const ScalePriors& priors) {
  return {std::move(z), priors.noise.unknown ? priors.noise.median : 1,
          priors.prior.unknown ? priors.prior.median : 1};
}

ScaledLaplace::ScaledLaplace(Potential& potential, const ScalePriors& priors, double tolerance,
                             const ProcessGrid& grid, Log& log, Start start)
    : noise(start.noise), prior(start.prior) {
  // The linearisation holds only nearby, so the factors move by at most five a round.
  constexpr double most_log_change = 1.6;
  // A tenth is close enough, since the quadrature integrates over the factors anyway.
  constexpr double settled_log_change = 0.1;
  constexpr int last_round = 15;  // by which a factor can have moved ten decades
  for (int round = 0;; ++round) {
    ScaledPotential scaled(potential, noise, prior);
    laplace = laplace_approximation(scaled, start.z, tolerance, grid, log);
    // Phi + g (y - m) + c (y - m)^2 / 2 along each direction, about the mode m, as a
    // DiagonalProblem in x = prior y at unit noise. The mode's other components count as misfit,
    // and so do the slight curvatures, which lower the evidence alike.
    const Vector mode = product(laplace.directions, laplace.mode.z);
    const Vector gradient = product(laplace.directions, laplace.mode.gradient);
    problem = {.misfit = noise * noise *
                         (2 * laplace.mode.potential + laplace.left_out +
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
    log_mass = mass_of(*this, priors);

    if (priors.unknowns() == 0) return;

    const auto change = [&](ScaleQuadrature::Factor factor, double now) {
      return agreed(grid.world, std::clamp(quadrature->log_moments(factor).first - std::log(now),
                                           -most_log_change, most_log_change));
    };
    const double noise_change = change(ScaleQuadrature::noise, noise);
    const double prior_change = change(ScaleQuadrature::prior, prior);
    if (std::max(std::abs(noise_change), std::abs(prior_change)) < settled_log_change ||
        round == last_round)
      return;
    noise *= std::exp(noise_change);
    prior *= std::exp(prior_change);
    start.z = laplace.mode.z;
    for (double& value : start.z) value /= std::exp(prior_change);
  }
}

Vector ScaledLaplace::mode() const {
  Vector x = laplace.mode.z;
  for (double& value : x) value *= prior;
  return x;
}

double ScaledLaplace::distance(const Vector& x) const {
  const Vector gap = combine(laplace.mode.z, -1 / prior, x);
  const Vector along = product(laplace.directions, gap);
  double squared = dot(gap, gap);
  for (std::size_t k = 0; k < along.size(); ++k)
    squared += laplace.curvatures[k] * along[k] * along[k];
  return std::sqrt(squared);
}

}  // namespace eigenbayes::detail
