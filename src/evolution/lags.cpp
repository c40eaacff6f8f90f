#include "evolution/lags.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int powers = std::tuple_size_v<Signal::Polynomial>;
/// Steps whose relative difference is under this count as equal: it is the rounding of their ends.
constexpr double equal_steps = 1e-9;

/// Multiplies each pair of stored values, from position `first` on, by a complex factor.
void turn_pairs(std::span<const double> real, std::span<const double> imaginary, int first,
                View state, Op op = Op::plain) {
  scale_rows(state.row_range(0, first), real);
  for (int j = first; j < state.rows; j += 2) {
    const double sine = op == Op::plain ? imaginary[j] : -imaginary[j];
    for (int c = 0; c < state.cols; ++c) {
      const double a = state(j, c);
      const double b = state(j + 1, c);
      state(j, c) = real[j] * a + sine * b;
      state(j + 1, c) = real[j] * b - sine * a;
    }
  }
}

/// Exact steps of the lags for polynomial signals.
class LagStepper {
 public:
  explicit LagStepper(const LagRates& lags)
      : lags_(lags),
        decay_(lags.rates.size()),
        turn_(lags.frequencies.size()),
        gains_(powers, lags.size()) {}

  void advance(double step, const Signal::Polynomial& signal, std::span<double> state) {
    if (std::abs(step - step_) > equal_steps * step) prepare(step);
    if (turn_.empty()) {
      for (std::size_t j = 0; j < state.size(); ++j) state[j] *= decay_[j];
    } else {
      turn_pairs(decay_, turn_, 1, as_writable_column(state));
    }
    for (int k = 0; k < powers; ++k) {
      if (signal[k] != 0) add_scaled(signal[k], gains_.row(k), state);
    }
  }

 private:
  void prepare(double step) {
    step_ = step;
    for (int j = 0; j < gains_.cols(); ++j) {
      if (turn_.empty() || j == 0) {
        decay_[j] = std::exp(-lags_.rates[j] * step);
        const auto gains = gains_of(lags_.rates[j] * step, decay_[j]);
        for (int k = 0; k < powers; ++k) gains_(k, j) = gains[k];
        continue;
      }
      const std::complex<double> decay = std::exp(-lags_.rate(j) * step);
      const auto gains = gains_of(lags_.rate(j) * step, decay);
      decay_[j] = decay.real();
      turn_[j] = decay.imag();
      for (int k = 0; k < powers; ++k) {
        gains_(k, j) = stored(gains[k]);
        gains_(k, j + 1) = stored(std::conj(gains[k]));
      }
      ++j;
    }
  }

  template <class Scalar>
  std::array<Scalar, powers> gains_of(Scalar z, Scalar decay) const {
    std::array<Scalar, powers> gains = decay_moments(z, decay);
    for (Scalar& gain : gains) gain *= z + lags_.shift * step_;
    return gains;
  }

  const LagRates& lags_;
  double step_ = 0;
  Vector decay_, turn_;  ///< the real and imaginary parts, at the first of each pair
  Matrix gains_;
};

/// The product with the line that is `at_end` for s = 0 and `at_start` for s = 1.
Signal::Polynomial times_line(const Signal::Polynomial& signal, double at_end, double at_start) {
  Signal::Polynomial result{};
  for (int k = 0; k + 1 < powers; ++k) {
    result[k] += at_end * signal[k];
    result[k + 1] += (at_start - at_end) * signal[k];
  }
  return result;
}

}  // namespace

void LagRates::add_pair(std::complex<double> rate) {
  frequencies.resize(rates.size());
  rates.insert(rates.end(), 2, rate.real());
  frequencies.insert(frequencies.end(), {rate.imag(), -rate.imag()});
}

// The recurrence is stable upwards for |z| > k, and downwards otherwise.
template <class Scalar>
std::array<Scalar, powers> decay_moments(Scalar z, Scalar decay) {
  std::array<Scalar, powers> integrals{};
  if (std::abs(z) > powers) {
    integrals[0] = (1.0 - decay) / z;
    for (int k = 1; k < powers; ++k) integrals[k] = (1.0 * k * integrals[k - 1] - decay) / z;
    return integrals;
  }
  Scalar term = decay / (1.0 * powers);
  for (int m = powers + 1; std::norm(term) > 1e-34 * std::norm(integrals.back()); ++m) {
    integrals.back() += term;
    term *= z / (1.0 * m);
  }
  for (int k = powers - 1; k > 0; --k) integrals[k - 1] = (z * integrals[k] + decay) / (1.0 * k);
  return integrals;
}
template std::array<double, powers> decay_moments(double, double);
template std::array<std::complex<double>, powers> decay_moments(std::complex<double>,
                                                                std::complex<double>);

Matrix decay_table(const LagRates& lags, std::span<const double> times) {
  Matrix table(static_cast<int>(times.size()), 1 + lags.size());
  for (int i = 0; i < table.rows(); ++i) {
    for (int j = 0; j < lags.size() && times[i] > 0; ++j) {
      table(i, 1 + j) = lags.frequencies.empty() ? std::exp(-lags.rates[j] * times[i])
                                                 : stored(std::exp(-lags.rate(j) * times[i]));
    }
  }
  return table;
}

Matrix lag_table(const Signal& signal, const LagRates& lags, std::span<const double> times) {
  LagStepper stepper(lags);
  double value = lags.starts_steady ? signal.initial() : 0;
  Vector state(lags.rates.size(), value);
  Matrix table(static_cast<int>(times.size()), 1 + static_cast<int>(state.size()));
  for (int i = 0; i < table.rows(); ++i) {
    signal.for_each_step(i == 0 ? 0 : times[i - 1], times[i],
                         [&](double a, double b, const Signal::Polynomial& piece) {
                           stepper.advance(b - a, piece, state);
                           value = piece[0];
                         });
    table(i, 0) = value;
    for (int j = 1; j < table.cols(); ++j) table(i, j) = state[j - 1] - value;
  }
  return table;
}

LagFilter::LagFilter(const Signal& signal, const LagRates& lags, std::span<const double> knots)
    : size_(1 + lags.size()),
      rows_(lags.frequencies.empty() ? 3 : 4),
      initial_(lags.starts_steady ? signal.initial() : 0) {
  LagStepper stepper(lags);
  Matrix next(rows_, size_);
  const auto lags_of = [&](int row) { return next.row(row).subspan(1); };
  std::vector<Signal::Polynomial> pieces;
  std::vector<Signal::Polynomial> last_pieces;
  double last_width = 0;
  for (std::size_t n = 1; n < knots.size(); ++n) {
    const double first = knots[n - 1];
    const double width = knots[n] - first;
    pieces.clear();
    signal.for_each_step(first, knots[n], [&](double, double, const Signal::Polynomial& piece) {
      pieces.push_back(piece);
    });
    if (pieces.size() == 1 && pieces == last_pieces &&
        std::abs(width - last_width) < equal_steps * width) {
      step_of_.push_back(step_of_.back());
      continue;
    }
    last_pieces = pieces;
    last_width = width;
    next.set_zero();
    std::ranges::fill(lags_of(0), 1.0);
    signal.for_each_step(first, knots[n], [&](double a, double b, const Signal::Polynomial& piece) {
      const double at_start = (a - first) / width;
      const double at_end = (b - first) / width;
      stepper.advance(b - a, {}, lags_of(0));
      stepper.advance(b - a, times_line(piece, 1 - at_end, 1 - at_start), lags_of(1));
      stepper.advance(b - a, times_line(piece, at_end, at_start), lags_of(2));
      next(2, 0) = piece[0];
    });
    // A pair's entries of the first row hold the sum and the difference of the decay's two parts.
    for (int j = 2; has_flow() && j < size_; j += 2) {
      next(3, j) = (next(0, j) - next(0, j + 1)) / 2;
      next(0, j) -= next(3, j);
    }
    step_of_.push_back(static_cast<int>(steps_.size() / next.values().size()));
    steps_.insert(steps_.end(), next.values().begin(), next.values().end());
  }
}

void LagFilter::run(ConstView histories, const std::function<void(int, ConstView)>& visit) const {
  const int width = histories.cols;
  Matrix state(size_, width);
  for (int j = 0; j < size_; ++j) add_scaled(initial_, histories.row(0), state.row(j));
  visit(0, state);
  for (int n = 0; n + 1 < knots(); ++n) {
    const ConstView factors = step(n);
    const double* const before = &histories(n, 0);
    const double* const after = &histories(n + 1, 0);
    if (has_flow()) turn_pairs(factors.row(0), factors.row(3), 2, state);
    for (int j = 0; j < size_; ++j) {
      const std::array by{has_flow() ? 1 : factors(0, j), factors(1, j), factors(2, j)};
      double* const lag = &state(j, 0);
      for (int c = 0; c < width; ++c)
        lag[c] = by[0] * lag[c] + by[1] * before[c] + by[2] * after[c];
    }
    visit(n + 1, state);
  }
}

void LagFilter::run_transposed(const std::function<void(int, View)>& add, View gradients) const {
  const int width = gradients.cols;
  Matrix weights(size_, width);
  for (int n = knots() - 2; n >= 0; --n) {
    add(n + 1, weights);
    const ConstView factors = step(n);
    multiply(factors.row_range(1, 2), Op::plain, weights, Op::plain, gradients.row_range(n, 2), 1,
             1);
    if (has_flow()) {
      turn_pairs(factors.row(0), factors.row(3), 2, weights, Op::transposed);
    } else {
      scale_rows(weights, factors.row(0));
    }
  }
  add(0, weights);
  for (int j = 0; j < size_; ++j) add_scaled(initial_, weights.row(j), gradients.row(0));
}

}  // namespace eigenbayes::detail
