#pragma once

#include "inference/number_ambiguities.hpp"
#include "inference/posterior.hpp"

// The posterior of a few numbers, from a likelihood that has no gradient and may be dear. Nothing
// here communicates, and the points asked for depend only on the arguments and on the values
// returned so far. docs/numbers.md describes the method.
namespace eigenbayes::detail {

struct NumberMode {
  Vector z;
  Matrix root;  ///< the covariance of z is root' root, so each row is a step of one sd
};

/// The mode uphill of `start`, or of the priors' medians if that is empty, and a Gaussian about it.
NumberMode find_number_mode(std::span<const Number> numbers, const LogLikelihoods& likelihoods,
                            const Vector& start);

/// A few values of the numbers that stand for their posterior.
struct NumberNodes {
  Matrix z;        ///< a row for each node, those of one mode after those of another
  Vector weights;  ///< positive, with sum 1
  /// For each mode, a matrix that interpolates values at its nodes to some thousands of equally
  /// likely points, which resolve a quantile.
  std::vector<Matrix> spreads;
};

class NumberQuadrature {
 public:
  struct Options {
    std::uint64_t seed = 0;
    Vector start;  ///< z, or empty for the priors' medians
    /// A rough count of the operations in one evaluation. Cheap problems get a wider search and
    /// a higher limit on the evaluations.
    double cost = 1e10;
  };

  /// Does all the work, and keeps no reference to the likelihoods. Fails if they are nowhere
  /// finite.
  NumberQuadrature(std::span<const Number> numbers, const LogLikelihoods& likelihoods,
                   const Options& options);

  /// As few nodes as keep the means and sds of smooth functions of the numbers. `admit` is called
  /// once, with rows of z, and says which may be kept.
  NumberNodes thinned(const std::function<std::vector<bool>(ConstView z)>& admit) const;
  /// Rows of z. Draw i depends only on the seed and on i.
  Matrix draws(int count, std::uint64_t seed) const;

  double log_evidence() const { return log_evidence_; }
  /// Of a number's value.
  Estimate estimate(int number, double level) const;
  /// Of the numbers' values.
  Matrix correlations() const;
  NumberDensity density(int number) const;
  std::vector<NumberAmbiguity> describe_ambiguities() const;

  int evaluations() const { return evaluations_; }
  /// False if the limit on evaluations came first, or a few nodes carry too much of the weight.
  bool converged() const { return converged_; }

 private:
  LogLikelihoods counted(const LogLikelihoods& likelihoods);
  integrator::Distribution distribution(int number) const;
  double share(const integrator::Cloud& cloud) const;

  int evaluations_ = 0;
  integrator::Space space_;
  std::vector<integrator::Cloud> clouds_;  ///< one about each mode, the heaviest first
  Matrix z_;                               ///< the points of all the clouds
  Vector weights_;
  double log_evidence_ = 0;
  bool converged_ = true;
};

}  // namespace eigenbayes::detail
