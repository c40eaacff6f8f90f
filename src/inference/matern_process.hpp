#pragma once

#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "inference/matern_cascade.hpp"

namespace eigenbayes::detail {

/// Steps in time whose relative difference is under this count as equal: it is the knots' rounding.
constexpr double equal_steps = 1e-9;

/// A stationary Matérn process at ascending knots, as values = L z with z standard normal and L the
/// covariance's lower Cholesky factor. All work is linear in the knots.
///
/// The covariance is exact for half-integer nu, and otherwise within 1e-3 of the variance.
class MaternProcess {
 public:
  static constexpr double largest_nu = 50;

  MaternProcess(Vector knots, double nu, double length, double sd);

  int size() const { return static_cast<int>(knots_.size()); }
  const Vector& knots() const { return knots_; }

  /// values = L z, for blocks with a row for each knot. They may be the same block.
  void apply(ConstView z, View values) const;
  /// z = L' weights, likewise.
  void apply_transposed(ConstView weights, View z) const;

  // The recursion behind L: state_n = A_n state_(n-1) + gain(n) z_n, from a state of zero. The
  // value at knot n is the last entry of state_n.
  int order() const { return cascade_.order(); }
  /// states = A_n states, for a block with order() rows.
  void advance(int n, View states) const {
    cascade_.advance(transitions_[steps_[n].transition], states);
  }
  std::span<const double> gain(int n) const {
    return {&gains_[std::size_t(steps_[n].gain) * order()], std::size_t(order())};
  }
  /// Whether A_n and gain(n) are those of the knot before.
  bool repeats(int n) const { return n > 0 && steps_[n].gain == steps_[n - 1].gain; }

 private:
  struct Step {
    int transition, gain;
  };
  void factorise(double rate, double sd);

  Vector knots_;
  MaternCascade cascade_;
  std::vector<Step> steps_;
  std::vector<Vector> transitions_;
  Vector gains_;
};

}  // namespace eigenbayes::detail
