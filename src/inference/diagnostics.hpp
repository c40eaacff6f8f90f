#pragma once

#include "core/matrix.hpp"
#include "eigenbayes/estimate.hpp"

// Convergence diagnostics after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). `chains`
// has a row of draws for each chain. Results are NaN for draws that are all equal or not finite.
namespace eigenbayes::detail {

/// The potential scale reduction of the rows as they are.
double scale_reduction(const Matrix& chains);
/// The effective sample size of the rows as they are, by Geyer's initial monotone sequence.
double effective_size(const Matrix& chains);

/// Each chain's halves as chains of their own. An odd middle draw is dropped.
Matrix split_chains(ConstView chains);

class DiagnosticsCalculator {
 public:
  /// With `bulk_only`, just R-hat and the bulk ESS, which decide convergence.
  Diagnostics operator()(ConstView chains, bool bulk_only = false);

 private:
  using Order = std::vector<std::pair<double, int>>;
  Matrix normal_scores(const Order& order, int rows, int cols);

  Vector scores_;  ///< for each whole and half rank; kept, as many quantities have one length
};

/// The mean, standard deviation, median and central interval of some draws. NaN if any of them is.
Estimate summarise(Vector draws, double level);
/// The same with only the mean and the sd.
Estimate moments_of(const Vector& draws);
/// The share of the draws that exceed a limit, among those that are numbers.
double share_above(std::span<const double> draws, double limit);
/// The same as summarise() with their tail, for independent draws, of which those that are not
/// finite are left out.
Estimate summarise_finite(Vector draws, double level);

}  // namespace eigenbayes::detail
