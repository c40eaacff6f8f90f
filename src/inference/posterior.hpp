#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "eigenbayes/estimate.hpp"
#include "eigenbayes/sampler_options.hpp"
#include "inference/quantity.hpp"
#include "linalg/cyclic_matrix.hpp"

namespace eigenbayes::detail {

/// The posterior of each of a rank's entries of a quantity.
struct Marginals {
  Vector mean, sd;
  Vector lower, upper;              ///< empty where no intervals were asked for
  Vector latent_mean, latent_sd;    ///< before the link
  std::vector<Diagnostics> checks;  ///< where chains monitored the first entry
  Vector median;                    ///< with the intervals
  std::vector<Tail> tails;          ///< where the moments come from draws
  Vector above;                     ///< the probabilities, if the quantity has limits
  int independent_draws = 0;        ///< behind all these; 0 if they are exact or from chains

  /// Adds an entry from its draws' summary.
  void append(const Estimate& found, bool with_interval) {
    mean.push_back(found.mean);
    sd.push_back(found.sd);
    tails.push_back(found.tail);
    if (!with_interval) return;
    lower.push_back(found.lower);
    upper.push_back(found.upper);
    median.push_back(found.median);
  }

  Estimate estimate(int entry, std::string name) const {
    Estimate result{std::move(name), mean[entry], sd[entry], lower[entry], upper[entry]};
    if (!checks.empty()) result.diagnostics = checks[entry];
    if (!checks.empty()) result.mcse = checks[entry].mcse;
    if (independent_draws > 0) result.mcse = sd[entry] / std::sqrt(independent_draws);
    result.median = median[entry];
    if (!tails.empty()) result.tail = tails[entry];
    return result;
  }
};

struct LaplaceReport {
  int rank = 0;
  double informed = 0;
  double log_weight_sd = 0;
  double effective_fraction = 0;
  /// Whether each mode was reached and its Hessian taken whole, and no mode is left out.
  bool converged = true;
};

/// Densities of a number's value, at ascending values that span its posterior.
struct NumberDensity {
  Vector values, posterior, prior;
};

/// What a method says of its posterior as a whole. Members that are empty do not apply.
struct PosteriorReport {
  std::string method;
  std::optional<double> log_evidence;
  std::vector<Estimate> scales;  ///< sigma and the prior's scale, where they were inferred
  double noise_factor = 1;       ///< the posterior mean of the factor on each reading's sigma
  std::optional<LaplaceReport> laplace;
  std::optional<SamplerReport> sampler;
  Vector mode_weights;  ///< if the posterior has several modes

  bool converged() const {
    return (!laplace || laplace->converged) && (!sampler || sampler->converged);
  }

  // Where numbers were integrated over, in the problem's order:
  std::vector<Estimate> numbers;
  std::vector<NumberDensity> number_densities;
  Matrix number_correlations;            ///< of their values
  std::vector<std::string> ambiguities;  ///< sentences on what the data leave open
  int evaluations = 0;                   ///< of the likelihood, each at one value of the numbers
  int nodes = 0;                         ///< the values at which other quantities are computed
};

struct ChainResults;

/// A distribution of the coordinates z, which answers for any quantity. Results are for this space
/// rank's entries. All calls are collective over the ranks that computed it.
class Posterior {
 public:
  virtual ~Posterior() = default;

  /// With central intervals of this probability, if one is given.
  virtual Marginals marginals(const Quantity& quantity, std::optional<double> level) const = 0;
  /// A row for each of up to `count` draws. A row belongs to the same z for every quantity, except
  /// from chains and for one that `is_drawn_alone`. The chains' snapshots, and the intervals from
  /// those, are in the first group alone.
  virtual Matrix draws(const Quantity& quantity, int count) const = 0;
  /// The mean, more cheaply. For a quantity that is not affine, a Gaussian posterior gives its
  /// value at the mean of z.
  virtual Vector mean(const Quantity& quantity) const = 0;
  /// That of the first `count` coordinates, if the method has it.
  virtual std::optional<Matrix> covariance(int /*count*/) const { return std::nullopt; }
  /// The same over all the ranks, if it is so large that they divide it.
  virtual std::optional<CyclicMatrix> spread_covariance(int /*count*/) const {
    return std::nullopt;
  }
  /// Null unless the method runs chains.
  virtual const ChainResults* chains() const { return nullptr; }

  const PosteriorReport& report() const { return report_; }

 protected:
  PosteriorReport report_;
};

}  // namespace eigenbayes::detail
