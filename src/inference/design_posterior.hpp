#pragma once

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// The posterior covariance C = R R' of standard normal coordinates, as whitened readings G z are
/// added, and with it the variance |H R|^2 + rest of a goal H z. It needs no values. The root loses
/// half as many digits to sharp readings as C would. No call communicates.
class DesignPosterior {
 public:
  DesignPosterior(const Matrix& goal, double rest);

  const Matrix& root() const { return root_; }
  /// H R
  const Matrix& goal_root() const { return goal_root_; }
  double variance() const;

  void add(ConstView readings);
  /// The goal's variance once the readings up to each of the ascending `ends` are added.
  Vector variances_after(ConstView readings, std::span<const int> ends) const;

  /// What a few readings would change: C falls by U U', and C H'H C by U V' + V U'.
  struct Effect {
    Matrix factors;  ///< U and V, side by side
    double gain;     ///< the fall in the goal's variance
  };
  Effect effect_of(ConstView readings) const;

 private:
  Matrix root_;
  Matrix goal_root_;
  double rest_;
};

}  // namespace eigenbayes::detail
