#pragma once

#include <functional>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// The times that share one factorisation.
struct TimeWindow {
  double first;
  double last;
};

/// The largest ratio of a window's last time to its first, by default.
inline constexpr double wide_window = 1000;

/// Groups positive times into windows, so that factorisations and solves together cost least.
std::vector<TimeWindow> time_windows(Vector times, double widest_ratio = wide_window);

/// How backward-Euler steps of one size combine into the solution at any time of a window.
///
/// A step multiplies a mode of rate mu by s = 1 / (1 + step mu), which lies in (0, 1]. The exact
/// decay exp(-t mu) is a smooth function of s, and is interpolated by s times a sum of Chebyshev
/// polynomials in 2 s - 1. Each term costs one solve, and the error is uniform over the spectrum.
class StepPolynomial {
 public:
  StepPolynomial(double step, int solves);

  /// The fewest solves that reach `tolerance` throughout the window, with the best step size or
  /// with the one given.
  static StepPolynomial fit(TimeWindow window, double tolerance, double step = 0);

  double step() const { return step_; }
  int solves() const { return static_cast<int>(nodes_.size()); }
  /// The Chebyshev coefficients for a function of mu that vanishes at infinity.
  Vector interpolate(const std::function<double(double rate)>& function) const;
  /// The same for exp(-t mu).
  Vector decay(double time) const;
  /// The same for (1 - exp(-t mu)) / mu, the response to a constant forcing.
  Vector forced(double time) const;
  /// The largest error of decay() over the spectrum and the window, on a fine grid of both. It
  /// bounds the error in the capacity-weighted L2 norm, relative to the initial state.
  double error(TimeWindow window) const;

 private:
  double rate(double s) const { return (1 / s - 1) / step_; }

  double step_;
  Vector nodes_;
  Matrix to_coefficients_;
};

}  // namespace eigenbayes::detail
