#pragma once

#include "priors/prior.hpp"
#include "priors/series_weights.hpp"
#include "spectral/weyl.hpp"

namespace eigenbayes::detail {

/// A series for all values of an unknown alpha, as changes to the one of its options.
///
/// Each mode takes its new weight. The functions that a tail has added are turned to be orthogonal
/// on the body, and each of those then changes as a mode with the same variance would (Rayleigh and
/// Ritz). The remainder changes as the modes beyond some eigenvalue, whose variance it has.
class SeriesFamily {
 public:
  /// As for SeriesWeights.
  SeriesFamily(SeriesOptions options, std::optional<double> sd, Vector eigenvalues, int modes,
               WeylLaw weyl, double tail);

  /// Takes the integrals of the products of the added functions.
  void set_added(Matrix products);
  PriorChange at(double alpha) const;

 private:
  /// The variance of a tail goes as its first eigenvalue to minus this power.
  double decay(double alpha) const { return alpha - weyl_.dim / 2.0; }

  SeriesOptions options_;
  std::optional<double> sd_;
  Vector eigenvalues_;
  int modes_;
  WeylLaw weyl_;
  double tail_;
  Vector weights_;
  std::shared_ptr<const Matrix> turn_ = std::make_shared<Matrix>();  ///< a row for each function
  // Eigenvalues, with the shift, as multiples of the last mode's:
  Vector of_added_;
  double of_remainder_ = 1;
};

}  // namespace eigenbayes::detail
