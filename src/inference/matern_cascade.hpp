#pragma once

#include <span>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A Matérn process of unit variance as a linear stochastic differential equation, in the time
/// s = sqrt(2 nu) t / length.
///
/// Its spectrum is (1 + w^2)^-(stages + beta) with 0 < beta <= 1. A sum of independent
/// Ornstein-Uhlenbeck processes, the drivers, has the spectrum (1 + w^2)^-beta, and passes through
/// `stages` filters x' = input - x. One driver is exact for beta = 1.
///
/// The state is the drivers, the stages and last the process's value, which has a white part.
class MaternCascade {
 public:
  /// The process is resolved for steps no shorter than `shortest`.
  MaternCascade(double nu, double shortest);

  int order() const { return drivers_ + stages_ + 1; }

  struct Step {
    Vector transition;  ///< packed, for advance()
    Matrix noise;       ///< a square root of the covariance that the step adds
  };
  /// An infinite step gives the stationary state.
  Step step(double duration) const;

  /// states = transition states, for a block with order() rows.
  void advance(std::span<const double> transition, View states) const;
  void advance_transposed(std::span<const double> transition, View states) const;

 private:
  struct Moments {
    Matrix transition, covariance;
  };
  void fit_drivers(double beta, double reach);
  void differentiate(const Matrix& states, double factor, Matrix& slopes) const;
  Moments short_moments(double duration) const;
  Moments moments(double duration) const;

  int drivers_ = 0;
  int stages_ = 0;
  Vector rates_;      ///< of the drivers, ascending; each has unit variance
  Vector weights_;    ///< of the drivers in their sum
  Vector output_;     ///< the weight of each driver and stage in the value
  double white_ = 0;  ///< the variance of the value's white part
};

}  // namespace eigenbayes::detail
