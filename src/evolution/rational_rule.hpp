#pragma once

#include "evolution/lags.hpp"

namespace eigenbayes::detail {

/// Interpolates functions f of the rate mu >= 0 that vanish at infinity, as the sum of c_k b_k(mu):
///
///     b_1 = p_1 / (mu + p_1),    b_k = scale_k b_(k-1) (mu - rate_(k-1)) / (mu + p_k).
///
/// Applied to M^-1 K, each b_k costs one solve with K + p_k M, and a few poles p take turns. Each
/// rate lies where its b is largest (Leja's points), so the error is even over the whole spectrum.
class RationalRule {
 public:
  /// For a state that does not change: it has no terms.
  RationalRule() : poles_{0}, to_coefficients_(Matrix::identity(1)) { lags_.starts_steady = true; }
  /// The fewest terms that give the answers to an initial state, a step and a ramp to `tolerance`,
  /// after any delay from `shortest` to `longest`.
  RationalRule(double shortest, double longest, double tolerance, bool starts_steady);

  /// term_k = scale (term_(k-1) - gap (K + pole M)^-1 M term_(k-1))
  struct Step {
    double pole, scale, gap;
    double weight;  ///< the largest coefficient that the term gets
  };
  const std::vector<Step>& steps() const { return steps_; }
  int terms() const { return static_cast<int>(steps_.size()); }
  const Vector& poles() const { return poles_; }
  /// The rates at which functions are sampled.
  const LagRates& lags() const { return lags_; }
  double error() const { return error_; }

  /// From rows as lag_table() gives them to the coefficients of the settled state and of each term.
  Matrix coefficients(ConstView table) const;
  /// The transpose: from rows of a form's values on those to its weights on a table's columns.
  Matrix weights(ConstView moments) const;

  /// Rates between the sampled ones, where the error is largest, in ascending order.
  Vector test_rates() const;
  /// A row of the b_k for each rate.
  Matrix basis_at(std::span<const double> rates) const;

 private:
  Vector poles_;
  std::vector<Step> steps_;
  LagRates lags_;
  Matrix to_coefficients_;
  double error_ = 0;
};

}  // namespace eigenbayes::detail
