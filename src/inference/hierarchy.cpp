#include "inference/hierarchy.hpp"

#include <cmath>

namespace eigenbayes::detail {

Centring Centring::of(const ScaledLaplace& fit, const ScalePriors& priors) {
  if (!priors.prior.unknown) return {};
  Centring centring{fit.laplace.directions, {}, fit.prior};
  for (const double curvature : fit.laplace.curvatures)
    centring.shares.push_back(curvature / (1 + curvature));
  return centring;
}

Gaussian joint_gaussian(const ScaledLaplace& fit, const ScalePriors& priors) {
  Gaussian field = fit.laplace.gaussian();
  const int extra = priors.unknowns();
  if (extra == 0) return field;
  const int rank = extra + field.rank();
  Gaussian joint{{}, Matrix(rank, extra + field.dimension()), Matrix(rank, rank)};
  for (const auto& [factor, law] : {std::pair(ScaleQuadrature::noise, priors.noise),
                                    std::pair(ScaleQuadrature::prior, priors.prior)}) {
    if (!law.unknown) continue;
    const auto [mean, sd] = fit.quadrature->log_moments(factor);
    const auto k = static_cast<int>(joint.mean.size());
    joint.mean.push_back((mean - std::log(law.median)) / ScalePrior::log_sd);
    joint.directions(k, k) = 1;
    joint.root(k, k) = sd / ScalePrior::log_sd;
  }
  joint.mean.insert(joint.mean.end(), field.mean.begin(), field.mean.end());
  copy(field.directions,
       joint.directions.view().row_range(extra, field.rank()).col_range(extra, field.dimension()));
  copy(field.root, joint.root.view().row_range(extra, field.rank()).col_range(extra, field.rank()));
  return joint;
}

Hierarchy::Hierarchy(Potential& potential, Observer& observer, const ScalePriors& priors,
                     Centring centring)
    : potential_(potential),
      observer_(observer),
      priors_(priors),
      centring_(std::move(centring)),
      x_(potential.dimension()) {
  components_ = shrink_ = work_ = centring_.shares;
}

// x = s (I + V' (diag(shrink) - I) V) z, for the prior's factor s and Laplace's directions V.
std::span<const double> Hierarchy::plain(std::span<const double> z) {
  const auto take = [&](const ScalePrior& law) {
    if (!law.unknown) return 1.0;
    const double standard = z[0];
    z = z.subspan(1);
    return law.median * std::exp(ScalePrior::log_sd * standard);
  };
  noise_ = take(priors_.noise);
  prior_ = take(priors_.prior);
  if (!priors_.prior.unknown) return z;
  multiply(centring_.directions, Op::plain, z, components_);
  const double log_ratio = std::log(prior_ / centring_.prior);
  for (std::size_t k = 0; k < components_.size(); ++k) {
    shrink_[k] = std::exp(-centring_.shares[k] * log_ratio);
    work_[k] = (shrink_[k] - 1) * components_[k];
  }
  std::copy(z.begin(), z.end(), x_.begin());
  multiply(centring_.directions, Op::transposed, work_, x_, prior_, prior_);
  return x_;
}

PlainState Hierarchy::plain_state(std::span<const double> z) {
  const std::span<const double> x = plain(z);
  return {{x.begin(), x.end()}, noise_, prior_};
}

Vector Hierarchy::stretched(std::span<const double> z, double power) {
  Vector result(z.begin(), z.end());
  if (!priors_.prior.unknown) return result;
  plain(z);
  for (std::size_t k = 0; k < components_.size(); ++k)
    work_[k] = (std::pow(shrink_[k], power) - 1) * components_[k];
  multiply(centring_.directions, Op::transposed, work_,
           std::span(result).subspan(priors_.unknowns()), 1, 1);
  return result;
}

double Hierarchy::evaluate(std::span<const double> z, std::span<double> gradient) {
  const std::span<const double> x = plain(z);
  return complete(x, potential_.evaluate(x, of_field(gradient)), gradient);
}

void Hierarchy::evaluate_batch(ConstView z, std::span<double> values, View gradients) {
  Matrix x(z.rows, potential_.dimension());
  for (int k = 0; k < z.rows; ++k) std::ranges::copy(plain(z.row(k)), x.row(k).begin());
  potential_.evaluate_batch(
      x, values,
      gradients.cols == 0 ? gradients : gradients.col_range(priors_.unknowns(), x.cols()));
  for (int k = 0; k < z.rows; ++k)
    values[k] = complete(plain(z.row(k)), values[k], gradients.row(k));
}

// Phi(x) / noise^2 + n log(noise) + the sum over k of (shrink^2 - 1) (V z)^2 / 2 - log(shrink).
double Hierarchy::complete(std::span<const double> x, double potential,
                           std::span<double> gradient) {
  const std::span<double> field_gradient = of_field(gradient);
  const double misfit = potential / (noise_ * noise_);
  double value = misfit + priors_.observations * std::log(noise_);
  for (double& derivative : field_gradient) derivative /= noise_ * noise_;
  if (priors_.noise.unknown && !gradient.empty())
    gradient[0] = ScalePrior::log_sd * (priors_.observations - 2 * misfit);
  if (!priors_.prior.unknown) return value;

  // Given s, a centred coordinate has the standard deviation 1 / shrink, not the reference's 1.
  for (std::size_t k = 0; k < components_.size(); ++k) {
    value +=
        components_[k] * components_[k] * (shrink_[k] * shrink_[k] - 1) / 2 - std::log(shrink_[k]);
  }
  if (gradient.empty()) return value;
  double log_prior_derivative = dot(field_gradient, x);
  multiply(centring_.directions, Op::plain, field_gradient, work_, prior_);
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const double shrunk = shrink_[k] * components_[k];
    log_prior_derivative += centring_.shares[k] * (1 - shrunk * (shrunk + work_[k]));
    work_[k] = (shrink_[k] - 1) * work_[k] + (shrink_[k] * shrink_[k] - 1) * components_[k];
  }
  for (double& derivative : field_gradient) derivative *= prior_;
  multiply(centring_.directions, Op::transposed, work_, field_gradient, 1, 1);
  gradient[priors_.unknowns() - 1] = ScalePrior::log_sd * log_prior_derivative;
  return value;
}

std::vector<Variable> Hierarchy::variables() const {
  std::vector<Variable> all = observer_.variables();
  if (priors_.noise.unknown) all.push_back({"sigma"});
  if (priors_.prior.unknown) all.push_back({"scale"});
  return all;
}

void Hierarchy::observe(const ObservedState& state, std::span<double> values) {
  const std::size_t own = values.size() - priors_.unknowns();
  observer_.observe(for_plain(state), values.first(own));
  if (priors_.noise.unknown) values[own] = priors_.noise.unit * noise_;
  if (priors_.prior.unknown) values.back() = priors_.prior.unit * prior_;
}

}  // namespace eigenbayes::detail
