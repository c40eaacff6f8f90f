#pragma once

#include <array>
#include <numbers>

#include "core/matrix.hpp"
#include "inference/posterior.hpp"

namespace eigenbayes::detail {

/// A factor on the noise's or the prior's standard deviation. If it is unknown, its prior is
/// log-normal about `median`, with a factor of ten as one standard deviation.
struct ScalePrior {
  static constexpr double log_sd = std::numbers::ln10;
  bool unknown = false;
  double median = 1;
  double unit = 1;  ///< what the factor multiplies to give the reported sigma or scale
};

/// With both factors at 1, Phi is half the sum of `observations` squared residuals, and the
/// coordinates are standard normal.
struct ScalePriors {
  ScalePrior noise;
  ScalePrior prior;
  double observations = 0;
  /// The sum of -log(sigma sqrt(2 pi)) over the observations, for the evidence.
  double log_normalisation = 0;

  int unknowns() const { return (noise.unknown ? 1 : 0) + (prior.unknown ? 1 : 0); }
};

/// Phi(centre + d) = misfit / 2 + gradient . d + sum of curvatures d^2 / 2. With a centre that fits
/// the data, the residual is no difference of large numbers.
struct DiagonalProblem {
  Vector curvatures;
  Vector centre;
  Vector gradient;
  double misfit = 0;
};

/// The joint posterior of the two factors of a linear problem, on a grid in their logarithms that
/// is narrowed until it fits the posterior. The trapezoidal rule then converges exponentially.
class ScaleQuadrature {
 public:
  struct Node {
    double noise;
    double prior;
    double weight;
  };

  ScaleQuadrature(const DiagonalProblem& problem, const ScalePriors& priors);

  /// Those of any weight. The weights sum to 1.
  const std::vector<Node>& nodes() const { return nodes_; }
  /// Without the priors' normalisation.
  double log_evidence() const { return log_evidence_; }
  /// Adds the evidence, and the posteriors of the factors that are unknown.
  void add_to(PosteriorReport& report, double level) const;

  enum Factor { noise, prior };
  /// The mean and standard deviation of a factor's logarithm.
  std::pair<double, double> log_moments(Factor factor) const;

 private:
  Estimate estimate(Factor factor, double unit, double level) const;

  ScalePriors priors_;
  std::array<Vector, 2> logs_;
  std::array<Vector, 2> marginals_;
  std::vector<Node> nodes_;
  double log_evidence_ = 0;
};

}  // namespace eigenbayes::detail
