#pragma once

#include <optional>

#include "inference/number_spline.hpp"

namespace eigenbayes::detail::integrator {

/// Points at which the likelihood has been evaluated.
struct Evaluations {
  std::vector<Vector> points;
  Vector log_likelihoods;  ///< minus infinity where it failed
  Vector log_priors;
};

/// The log density of a posterior: the exact prior, and a spline through the log likelihoods. Of
/// several forms of spline it takes the one that best predicts each point from the others.
class Surrogate {
 public:
  /// `frame` is a Gaussian about as wide as the posterior. Some likelihood must be finite.
  Surrogate(const Normal& frame, const Evaluations& known, LogFunction log_prior);

  /// Minus infinity far from every point of any weight, where a spline may do anything.
  Vector operator()(ConstView points) const;

  /// For each point, how badly the others predict the known point that is nearest to it.
  Vector doubts(ConstView points) const;

 private:
  Normal frame_;
  LogFunction log_prior_;
  Matrix centres_;    ///< whitened
  Matrix anchors_;    ///< those of them that are of any weight
  double top_ = 0;    ///< the highest known log density
  double level_ = 0;  ///< what is taken off the log likelihoods, to keep their digits
  std::optional<Spline> spline_;
  Vector coefficients_, surprises_;
};

/// How far a log density may lie below the highest, and still be of any weight.
inline double weighty_depth(int dimension) { return 10 + 1.5 * dimension; }

/// Chooses rows of `candidates` one by one: each time the one with the largest product of its
/// appeal and its distance, in the frame, from the points that are known or already chosen.
std::vector<Vector> spread_out(const Normal& frame, ConstView candidates,
                               std::span<const double> appeal, std::span<const Vector> known,
                               int count);

}  // namespace eigenbayes::detail::integrator
