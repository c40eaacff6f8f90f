#pragma once

#include <complex>

#include "evolution/signal.hpp"

namespace eigenbayes::detail {

// A mode of rate mu answers a signal g as x' = -mu x + (mu + shift) g. Such a lag is 0 at t = 0, or
// g(0) if the state begins steady, for which the shift must be 0.
struct LagRates {
  Vector rates;
  double shift = 0;
  bool starts_steady = false;
  /// Under a flow, the imaginary part of each rate. The first rate is real, and the others come in
  /// conjugate pairs. A complex function of the rate is then stored as its real plus its imaginary
  /// part, which for a pair loses nothing.
  Vector frequencies;

  int size() const { return static_cast<int>(rates.size()); }
  std::complex<double> rate(int j) const {
    return {rates[j], frequencies.empty() ? 0 : frequencies[j]};
  }
  /// Adds a complex rate and its conjugate.
  void add_pair(std::complex<double> rate);
};

/// The one number that a table holds for a function of a rate: see LagRates::frequencies.
inline double stored(double value) { return value; }
inline double stored(std::complex<double> value) { return value.real() + value.imag(); }

/// The integrals of exp(-z s) s^k from 0 to 1, where `decay` is exp(-z).
template <class Scalar>
std::array<Scalar, Signal::degree + 2> decay_moments(Scalar z, Scalar decay);

/// A row for each time: 0, and then exp(-mu t) for each rate. It is left zero at t = 0.
Matrix decay_table(const LagRates& lags, std::span<const double> times);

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
  /// Under a flow, the decay is complex, with its imaginary part in a fourth row, and each pair has
  /// it at its first entry.
  ConstView step(int n) const {
    return {&steps_[std::size_t(rows_) * size_ * step_of_[n]], rows_, size_, size_};
  }
  bool repeats(int n) const { return n > 0 && step_of_[n] == step_of_[n - 1]; }

  /// Visits the state at each knot, for a block of histories with a row for each knot.
  void run(ConstView histories, const std::function<void(int knot, ConstView state)>& visit) const;
  /// Adds the transpose to `gradients`. `add` adds a knot's weights on the state.
  void run_transposed(const std::function<void(int knot, View weights)>& add, View gradients) const;

 private:
  bool has_flow() const { return rows_ == 4; }

  int size_;
  int rows_;  ///< of a step
  double initial_;
  Vector steps_;
  std::vector<int> step_of_;
};

}  // namespace eigenbayes::detail
