#pragma once

#include "evolution/signal.hpp"

namespace eigenbayes::detail {

// A mode of rate mu answers a signal g as x' = -mu x + (mu + shift) g. Such a lag is 0 at t = 0, or
// g(0) if the state begins steady, for which the shift must be 0.
struct LagRates {
  Vector rates;
  double shift = 0;
  bool starts_steady = false;
};

/// A row for each of some ascending times: g just before that time, and then each lag less that.
Matrix lag_table(const Signal& signal, const LagRates& lags, std::span<const double> times);

/// The same lags for a known signal times a history q that is linear between some knots, which
/// begin at 0. Entry 0 of its state is the product itself, and the others are the lags.
class LagFilter {
 public:
  LagFilter(const Signal& signal, const LagRates& lags, std::span<const double> knots);

  int size() const { return size_; }
  int knots() const { return static_cast<int>(step_of_.size()) + 1; }
  /// At the first knot, every entry of the state is this times q.
  double initial() const { return initial_; }
  /// From knot n to the next: state = decay state + before q_n + after q_(n+1), as three rows.
  ConstView step(int n) const {
    return {&steps_[std::size_t{3} * size_ * step_of_[n]], 3, size_, size_};
  }
  bool repeats(int n) const { return n > 0 && step_of_[n] == step_of_[n - 1]; }

  /// Visits the state at each knot, for a block of histories with a row for each knot.
  void run(ConstView histories, const std::function<void(int knot, ConstView state)>& visit) const;
  /// Adds the transpose to `gradients`. `add` adds a knot's weights on the state.
  void run_transposed(const std::function<void(int knot, View weights)>& add, View gradients) const;

 private:
  int size_;
  double initial_;
  Vector steps_;
  std::vector<int> step_of_;
};

}  // namespace eigenbayes::detail
