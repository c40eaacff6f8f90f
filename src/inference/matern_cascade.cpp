#include "inference/matern_cascade.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

namespace {

/// The least white variance. It keeps a smooth process's innovations above rounding errors.
constexpr double nugget = 1e-24;

/// Entries that cannot matter beside the nugget would end as subnormal numbers, which are slow.
void flush(Matrix& matrix) {
  for (double& value : matrix.values()) value = std::abs(value) < 1e-60 ? 0 : value;
}

/// A pivoted Cholesky factor, which leaves out what is only rounding in each variance.
Matrix semidefinite_root(Matrix a) {
  const int size = a.rows();
  Vector floors(size);
  for (int i = 0; i < size; ++i) floors[i] = std::max(1e-14 * a(i, i), 1e-12 * nugget);
  Matrix columns(size, size);
  int rank = 0;
  for (; rank < size; ++rank) {
    int pivot = -1;
    for (int i = 0; i < size; ++i) {
      if (a(i, i) > floors[i] && (pivot < 0 || a(i, i) > a(pivot, pivot))) pivot = i;
    }
    if (pivot < 0) break;
    const std::span<double> column = columns.row(rank);
    const double scale = 1 / std::sqrt(a(pivot, pivot));
    for (int i = 0; i < size; ++i) column[i] = scale * a(pivot, i);
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) a(i, j) -= column[i] * column[j];
    }
    for (int i = 0; i < size; ++i) a(i, pivot) = a(pivot, i) = 0;
  }
  return transposed(columns.view().row_range(0, rank));
}

void scale_row(View states, int row, double factor) {
  for (double& value : states.row(row)) value *= factor;
}

void add_row(View states, int to, double factor, int from) {
  if (states.cols == 1) {
    states(to, 0) += factor * states(from, 0);
    return;
  }
  for (int j = 0; j < states.cols; ++j) states(to, j) += factor * states(from, j);
}

}  // namespace

MaternCascade::MaternCascade(double nu, double shortest) {
  const double power = nu + 0.5;
  if (power > 0.75 && std::abs(power - std::round(power)) < 1e-7) {
    stages_ = static_cast<int>(std::lround(power)) - 1;
    rates_ = weights_ = {1.0};
  } else {
    stages_ = static_cast<int>(power);
    // The variance above a frequency w is about w^(-2 nu), and under the nugget it is not seen.
    const double highest = std::min(std::numbers::pi / shortest, std::pow(nugget / 100, -0.5 / nu));
    fit_drivers(power - stages_, 2.5 * std::min(highest, 1e15));
  }
  drivers_ = static_cast<int>(rates_.size());
  output_ = stages_ == 0 ? weights_ : Vector(drivers_ + stages_);
  if (stages_ > 0) output_.back() = 1;

  const Matrix stationary = moments(std::numeric_limits<double>::infinity()).covariance;
  const double variance = dot(output_, product(stationary, output_)) + white_;
  for (double& weight : weights_) weight /= std::sqrt(variance);
  if (stages_ == 0) output_ = weights_;
  white_ = white_ / variance + nugget;
}

// (1 + w^2)^-beta is proportional to the integral of t^(1 - beta) / (1 + t + w^2) over log t. The
// trapezoidal rule has the relative error 4 exp(-2 pi^2 / spacing), and each of its nodes is a
// driver of rate sqrt(1 + t). The nodes beyond either end are merged into one.
void MaternCascade::fit_drivers(double beta, double reach) {
  constexpr double spacing = 2.5;
  constexpr double lowest = 0.06;
  const double ratio = std::exp(spacing);
  const auto series = [](double power) { return -1 / std::expm1(-power * spacing); };
  // The spectrum level / (1 + (w / rate)^2) has a variance proportional to level * rate.
  const auto add = [&](double rate, double level) {
    rates_.push_back(rate);
    weights_.push_back(std::sqrt(level * rate));
  };

  const double mean = lowest * series(2 - beta) / series(1 - beta);
  add(std::sqrt(1 + mean), std::pow(lowest, 1 - beta) * series(1 - beta) / (1 + mean));
  double t = lowest * ratio;
  for (; 1 + t < reach * reach; t *= ratio) add(std::sqrt(1 + t), std::pow(t, 1 - beta) / (1 + t));

  // The sum of level * rate^power over the remaining nodes, which ends as a geometric series.
  const auto tail = [&](double power) {
    double sum = 0;
    double node = t;
    for (; node < 1e12; node *= ratio)
      sum += std::pow(node, 1 - beta) * std::pow(1 + node, power / 2 - 1);
    return sum + std::pow(node, power / 2 - beta) * series(std::max(beta - power / 2, 1e-16));
  };
  // These drivers forget within a step. Seen directly they are white. Behind a filter each acts as
  // white input, less a white part of the output that is proportional to level / rate.
  if (stages_ == 0) {
    white_ = tail(1);
  } else {
    add(tail(0) / tail(-1), tail(0));
  }
}

/// slopes = factor F states, for the equation x' = F x + noise.
void MaternCascade::differentiate(const Matrix& states, double factor, Matrix& slopes) const {
  const int size = states.cols();
  for (int i = 0; i < drivers_; ++i) {
    for (int j = 0; j < size; ++j) slopes(i, j) = -factor * rates_[i] * states(i, j);
  }
  if (stages_ == 0) return;
  for (int j = 0; j < size; ++j) slopes(drivers_, j) = -factor * states(drivers_, j);
  for (int i = 0; i < drivers_; ++i) {
    for (int j = 0; j < size; ++j) slopes(drivers_, j) += factor * weights_[i] * states(i, j);
  }
  for (int i = drivers_ + 1; i < size; ++i) {
    for (int j = 0; j < size; ++j) slopes(i, j) = factor * (states(i - 1, j) - states(i, j));
  }
}

// The Taylor series of A' = F A and Q' = F Q + Q F' + noise. Unlike the stationary covariance less
// its image, they keep the digits of the smooth stages' tiny variances.
MaternCascade::Moments MaternCascade::short_moments(double duration) const {
  const int size = drivers_ + stages_;
  Moments term{Matrix::identity(size), Matrix(size, size)};
  for (int i = 0; i < drivers_; ++i) term.covariance(i, i) = 2 * rates_[i] * duration;
  Moments sum = term;
  Matrix slopes(size, size);
  const int terms = std::min(14 + 2 * stages_, 26);
  for (int k = 1; k <= terms; ++k) {
    differentiate(term.transition, duration / k, slopes);
    std::swap(term.transition, slopes);
    differentiate(term.covariance, duration / (k + 1), slopes);
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) term.covariance(i, j) = slopes(i, j) + slopes(j, i);
    }
    add_scaled(1, term.transition.values(), sum.transition.values());
    add_scaled(1, term.covariance.values(), sum.covariance.values());
  }
  return sum;
}

// A short step is doubled. No entry is negative, so nothing cancels.
MaternCascade::Moments MaternCascade::moments(double duration) const {
  duration = std::min(duration, 60.0 + 3 * stages_);  // after which the state is forgotten
  int doublings = 0;
  for (; duration * rates_.back() > 0.25; duration /= 2) ++doublings;
  Moments result = short_moments(duration);
  auto& [transition, covariance] = result;
  Matrix work(transition.rows(), transition.cols());
  for (;; --doublings) {
    flush(transition);
    flush(covariance);
    if (doublings == 0) return result;
    multiply(transition, Op::plain, covariance, Op::plain, work);
    multiply(work, Op::plain, transition, Op::transposed, covariance, 1, 1);
    multiply(transition, Op::plain, transition, Op::plain, work);
    std::swap(transition, work);
    duration *= 2;
    // Squaring would double the diagonal's relative error each time.
    const double stage_decay = std::exp(-duration);
    for (int i = 0; i < transition.rows(); ++i)
      transition(i, i) = i < drivers_ ? std::exp(-rates_[i] * duration) : stage_decay;
  }
}

// The packed transition is the drivers' decays, the first column of the stages' Toeplitz block,
// and each stage's response to the drivers.
MaternCascade::Step MaternCascade::step(double duration) const {
  const auto [transition, covariance] = moments(duration);
  const int size = drivers_ + stages_;
  Step result;
  result.transition.reserve(size + std::size_t(stages_) * drivers_);
  for (int i = 0; i < size; ++i) result.transition.push_back(transition(i, std::min(i, drivers_)));
  for (int i = drivers_; i < size; ++i) {
    for (int j = 0; j < drivers_; ++j) result.transition.push_back(transition(i, j));
  }

  const Matrix root = semidefinite_root(covariance);
  result.noise = Matrix(size + 1, root.cols() + 1);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < root.cols(); ++j) {
      result.noise(i, j) = root(i, j);
      result.noise(size, j) += output_[i] * root(i, j);
    }
  }
  result.noise(size, root.cols()) = std::sqrt(white_);
  return result;
}

void MaternCascade::advance(std::span<const double> transition, View states) const {
  const int size = drivers_ + stages_;
  for (int i = size - 1; i >= drivers_; --i) {
    scale_row(states, i, transition[drivers_]);
    for (int j = drivers_; j < i; ++j) add_row(states, i, transition[drivers_ + i - j], j);
    const int responses = size + (i - drivers_) * drivers_;
    for (int j = 0; j < drivers_; ++j) add_row(states, i, transition[responses + j], j);
  }
  for (int i = 0; i < drivers_; ++i) scale_row(states, i, transition[i]);
  set_zero(states.row_range(size, 1));
  for (int i = stages_ > 0 ? size - 1 : 0; i < size; ++i) add_row(states, size, output_[i], i);
}

void MaternCascade::advance_transposed(std::span<const double> transition, View states) const {
  const int size = drivers_ + stages_;
  for (int i = stages_ > 0 ? size - 1 : 0; i < size; ++i) add_row(states, i, output_[i], size);
  set_zero(states.row_range(size, 1));
  for (int i = 0; i < drivers_; ++i) scale_row(states, i, transition[i]);
  for (int i = drivers_; i < size; ++i) {
    const int responses = size + (i - drivers_) * drivers_;
    for (int j = 0; j < drivers_; ++j) add_row(states, j, transition[responses + j], i);
    for (int j = drivers_; j < i; ++j) add_row(states, j, transition[drivers_ + i - j], i);
    scale_row(states, i, transition[drivers_]);
  }
}

}  // namespace eigenbayes::detail
