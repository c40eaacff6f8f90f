#pragma once

#include "evolution/lags.hpp"

namespace eigenbayes::detail {

/// Interpolates functions f of the rate mu that vanish at infinity, as the sum of c_k b_k(mu):
///
///     b_1 = p_1 / (mu + p_1),    b_k = scale_k b_(k-1) (mu - rate_(k-1)) / (mu + p_k).
///
/// Applied to M^-1 K, each b_k costs one solve with K + p_k M, and a few poles p take turns. Each
/// rate lies where its b is largest (Leja's points), so the error is even over the whole spectrum.
///
/// Without a flow the spectrum is mu >= 0. With one, M^-1 K has its field of values in the parabola
/// (Im mu)^2 <= drift Re mu, where the drift is the largest velocity^2 / diffusivity. The rates
/// then lie on that parabola in conjugate pairs, and each pair takes two real terms.
class RationalRule {
 public:
  /// For a state that does not change: it has no terms.
  RationalRule() : poles_{0}, to_coefficients_(Matrix::identity(1)) { lags_.starts_steady = true; }
  /// The fewest terms that give the answers to an initial state, a step and a ramp to `tolerance`,
  /// after any delay from `shortest` to `longest`.
  RationalRule(double shortest, double longest, double tolerance, bool starts_steady,
               double drift = 0);

  /// The terms number about the root of drift times the longest delay times log(1 / tolerance), so
  /// this much of that first product takes some 2500.
  static constexpr double most_drift = 3e5;
  static Vector choose_poles(double shortest, double longest, double tolerance, double drift = 0);

  /// term_k = of_solve (K + pole M)^-1 M term_(k-1) + of_last term_(k-1) + of_earlier term_(k-2)
  struct Step {
    double pole, of_solve;
    double of_last = 0, of_earlier = 0;
    double weight = 0;  ///< the largest coefficient that the term gets
  };
  const std::vector<Step>& steps() const { return steps_; }
  int terms() const { return static_cast<int>(steps_.size()); }
  const Vector& poles() const { return poles_; }
  /// The rates at which functions are sampled.
  const LagRates& lags() const { return lags_; }
  /// The largest for any one rate.
  double error() const { return error_; }
  /// By how much more a state can be off.
  double amplification() const { return amplification_; }

  /// From rows as lag_table() gives them to the coefficients of the settled state and of each term.
  Matrix coefficients(ConstView table) const;
  /// The transpose: from rows of a form's values on those to its weights on a table's columns.
  Matrix weights(ConstView moments) const;

  /// Rates between the sampled ones, where the error is largest.
  LagRates test_rates() const;
  /// A row of the b_k for each rate.
  Matrix basis_at(const LagRates& rates) const;

 private:
  void fit_to_axis(const Vector& delays, double tolerance);
  void fit_to_parabola(const Vector& delays, double tolerance);
  /// The rate of this size on the upper half of the parabola.
  std::complex<double> on_parabola(double size) const;

  Vector poles_;
  std::vector<Step> steps_;
  LagRates lags_;
  Matrix to_coefficients_;
  double drift_ = 0;
  double error_ = 0;
  double amplification_ = 1;
};

}  // namespace eigenbayes::detail
