#pragma once

#include <optional>
#include <string>
#include <vector>

namespace eigenbayes {

/// Whether the chains explored one quantity, after Vehtari et al. (2021). A figure is NaN where it
/// is undefined, as for a chain that never moved.
struct Diagnostics {
  double rhat = 0;      ///< rank-normalised split R-hat
  double ess = 0;       ///< bulk effective sample size
  double ess_tail = 0;  ///< the smaller of those for the 5% and 95% quantiles
  double mcse = 0;      ///< Monte Carlo standard error of the mean
};

/// Whether draws can give a quantity's moments. Its median and its interval hold in any case.
struct Tail {
  std::optional<double> pareto_k;  ///< the fitted shape of the heavier tail; above 0 a power law
  bool mean_reliable = true;
  bool sd_reliable = true;  ///< never if the mean is not
};

/// The posterior of one number.
struct Estimate {
  std::string name;
  double mean = 0;
  double sd = 0;
  double lower = 0;  ///< the ends of the central credible interval
  double upper = 0;
  std::optional<double> truth;
  std::optional<Diagnostics> diagnostics;  ///< if it comes from chains
  double median = 0;
  Tail tail;
  std::optional<double> mcse;  ///< Monte Carlo standard error of the mean, if it comes from draws
  /// That of lying above or below the limit that a case gives, and its Monte Carlo error.
  std::optional<double> probability, probability_mcse;
  std::vector<double> place;  ///< where an extreme is likeliest; for a history, when
};

}  // namespace eigenbayes
