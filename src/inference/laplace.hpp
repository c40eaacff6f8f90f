#pragma once

#include "core/comm.hpp"
#include "inference/gaussian.hpp"
#include "inference/mode_finder.hpp"

namespace eigenbayes::detail {

/// The posterior's mode, and the Hessian of Phi there as V' diag(curvatures) V.
struct Laplace {
  PosteriorMode mode;
  Matrix directions;       ///< V, with orthonormal rows
  Vector curvatures;       ///< descending
  double left_out = 0;     ///< the sum of many slight curvatures that have no direction
  bool truncated = false;  ///< whether the limit on the rank left informed directions out

  Gaussian gaussian() const;
  /// The number of parameters that the data determine.
  double informed() const;
  /// Of the Gaussian's volume, relative to the prior's.
  double log_volume() const;
  /// The Gaussian's covariance times a vector.
  Vector covariance_times(Vector v) const;
};

/// `tolerance` bounds the error of the mode in standard deviations, and the sum of the curvatures
/// that are left out and not counted in `left_out`. The Hessian is applied about once for each
/// direction that is kept, and the groups divide that work. Collective, with the same result on
/// every rank.
Laplace laplace_approximation(Potential& potential, Vector start, double tolerance,
                              const ProcessGrid& grid, Log& log);

/// How well a Gaussian fits the posterior, from the importance weights of its draws.
struct GaussianFit {
  double log_weight_sd = 0;       ///< 0 if it is exact; its square is about twice the KL divergence
  double effective_fraction = 1;  ///< the weights' effective share of the draws
};
GaussianFit assess_gaussian(Potential& potential, Gaussian gaussian, std::uint64_t seed,
                            const ProcessGrid& grid);

}  // namespace eigenbayes::detail
