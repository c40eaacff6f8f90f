#pragma once

#include <cstdint>

#include "inference/gaussian.hpp"
#include "inference/scale_quadrature.hpp"

namespace eigenbayes::detail {

/// The posteriors of several numbers.
struct Intervals {
  Vector mean, sd, lower, upper, median;
  Vector above;  ///< the probabilities of exceeding some limits

  static constexpr std::array members{&Intervals::mean,  &Intervals::sd,     &Intervals::lower,
                                      &Intervals::upper, &Intervals::median, &Intervals::above};
};

/// The probability that a mixture of Gaussians exceeds a limit.
double mixture_exceedance(std::span<const double> weights, std::span<const double> means,
                          std::span<const double> variances, double limit);

/// A quantile of a mixture of Gaussians with the standard deviation `sd`, by Newton's method on the
/// distribution function from `start`. The variances must be positive unless `sd` is zero.
double mixture_quantile(const Vector& weights, const Vector& means, const Vector& variances,
                        double probability, double start, double sd);

/// The posterior of a linear problem's coordinates x: one Gaussian, or with unknown scales a
/// mixture with a component for each node of their quadrature. Coordinates outside the problem keep
/// their prior, whose variance the component sets. Calls are collective if its matrices are spread.
class Mixture {
 public:
  Mixture(Vector mean, std::shared_ptr<const CovarianceRoot> covariance)
      : mean_(std::move(mean)), covariance_(std::move(covariance)) {}
  /// x = rotation' y for the problem's coordinates y.
  Mixture(const DiagonalProblem& problem, const ScaleQuadrature& quadrature,
          std::shared_ptr<const CyclicMatrix> rotation);

  /// The exact mean, and T for the exact covariance T'T.
  const Vector& mean() const { return mean_; }
  const CyclicMatrix& root() const { return covariance_->factor; }

  bool is_gaussian() const { return weights_.size() == 1; }
  double outside_variance() const { return dot(weights_, outside_variances_); }

  /// For the products of `rows` with x, each plus an outside part whose variance at the prior's
  /// unit scale is in `outside`, if that is not empty. Without a level, no intervals are computed.
  /// `limits` has one for each row, or is empty.
  Intervals marginals(ConstView rows, std::span<const double> outside, std::optional<double> level,
                      std::span<const double> limits = {}) const;

  struct Draws {
    Matrix inside;
    Vector outside_sd;
  };
  /// From a row of standard normal numbers for each draw. With a rotation, a draw is the same
  /// whichever eigenvectors were picked.
  Draws draw(ConstView noise, std::uint64_t seed, int first) const;

 private:
  Vector mean_;
  std::shared_ptr<const CovarianceRoot> covariance_;
  Vector weights_{1};
  Vector outside_variances_{1};
  std::shared_ptr<const CyclicMatrix> rotation_;
  Matrix means_;  ///< of y, a row for each component
  Matrix variances_;
};

/// For normal distributions. Without a level, no intervals are computed.
Intervals normal_intervals(Vector means, Vector variances, std::optional<double> level,
                           std::span<const double> limits = {});

}  // namespace eigenbayes::detail
