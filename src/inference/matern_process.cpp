#include "inference/matern_process.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "core/error.hpp"
#include "inference/row_compression.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Both are fractions of each state's sd given the values so far: what is left out of its root as
// rounding, and the change below which the filter has settled and its last step is repeated.
constexpr double negligible = 1e-14;
constexpr double unchanged = 1e-12;

MaternCascade checked_cascade(const Vector& knots, double nu, double length, double sd) {
  if (!(nu > 0 && nu <= MaternProcess::largest_nu))
    refuse("A history's nu = {} is outside (0, {}].", nu, MaternProcess::largest_nu);
  if (!(length > 0 && length < infinity && sd > 0 && sd < infinity))
    refuse("A history's length = {} and sd = {} must be positive and finite.", length, sd);
  if (knots.empty()) refuse("A history needs at least one time.");
  double shortest = length;
  for (std::size_t n = 1; n < knots.size(); ++n) {
    const double step = knots[n] - knots[n - 1];
    if (!(step > 0 && step < infinity))
      refuse("A history's times must ascend, but {} follows {}.", knots[n], knots[n - 1]);
    shortest = std::min(shortest, step);
  }
  return {nu, std::sqrt(2 * nu) * shortest / length};
}

/// The cascade's steps, made once for each duration. The noise of only so many is remembered, as
/// all durations may differ.
class StepCache {
 public:
  struct Entry {
    int transition;
    Matrix noise;
  };

  StepCache(const MaternCascade& cascade, std::vector<Vector>& transitions)
      : cascade_(cascade), transitions_(transitions) {}

  const Entry& find(double duration) {
    const auto near = entries_.lower_bound(duration * (1 - equal_steps));
    if (near != entries_.end() && near->first <= duration * (1 + equal_steps)) return near->second;
    if (entries_.size() == most_entries) entries_.clear();
    MaternCascade::Step step = cascade_.step(duration);
    transitions_.push_back(std::move(step.transition));
    return entries_[duration] = {static_cast<int>(transitions_.size()) - 1, std::move(step.noise)};
  }

 private:
  static constexpr std::size_t most_entries = 1024;

  const MaternCascade& cascade_;
  std::vector<Vector>& transitions_;
  std::map<double, Entry> entries_;
};

/// Takes from a square root of the state's covariance the part that the value, its last row,
/// explains. That part is returned as one column.
Vector condition_on_value(Matrix& root) {
  const std::span<double> value = root.row(root.rows() - 1);
  const double length = std::sqrt(dot(value, value));
  Vector gain(root.rows(), length);
  for (double& entry : value) entry /= length;
  for (int i = 0; i + 1 < root.rows(); ++i) {
    gain[i] = dot(root.row(i), value);
    add_scaled(-gain[i], value, root.row(i));
  }
  std::ranges::fill(value, 0.0);
  return gain;
}

}  // namespace

MaternProcess::MaternProcess(Vector knots, double nu, double length, double sd)
    : knots_(std::move(knots)), cascade_(checked_cascade(knots_, nu, length, sd)) {
  factorise(std::sqrt(2 * nu) / length, sd);
}

// A square-root Kalman filter that reads the value without noise. It only rotates a root of the
// joint covariance, so L L' is right even where L itself is ill-conditioned.
void MaternProcess::factorise(double rate, double sd) {
  StepCache cache(cascade_, transitions_);
  Matrix root(order(), 0);  // of the state's covariance, given the values so far
  bool settled = false;
  steps_.reserve(knots_.size());
  for (int n = 0; n < size(); ++n) {
    const auto& [transition, noise] =
        cache.find(n == 0 ? infinity : rate * (knots_[n] - knots_[n - 1]));
    if (settled && transition == steps_.back().transition) {
      steps_.push_back(steps_.back());
      continue;
    }
    Matrix joint(order(), root.cols() + noise.cols());
    copy(root, joint.view().col_range(0, root.cols()));
    cascade_.advance(transitions_[transition], joint.view().col_range(0, root.cols()));
    copy(noise, joint.view().col_range(root.cols(), noise.cols()));
    steps_.push_back({transition, static_cast<int>(gains_.size() / order())});
    for (const double entry : condition_on_value(joint)) gains_.push_back(sd * entry);

    Matrix next;
    const RowCompression compression(joint, negligible, next);
    settled = rows_agree(next, root, unchanged);
    root = std::move(next);
  }
}

void MaternProcess::apply(ConstView z, View values) const {
  Matrix states(order(), z.cols);
  for (int n = 0; n < size(); ++n) {
    advance(n, states);
    const std::span<const double> gains = gain(n);
    for (int i = 0; i < order(); ++i) {
      for (int j = 0; j < z.cols; ++j) states(i, j) += gains[i] * z(n, j);
    }
    std::ranges::copy(states.row(order() - 1), values.row(n).begin());
  }
}

void MaternProcess::apply_transposed(ConstView weights, View z) const {
  Matrix states(order(), z.cols);
  for (int n = size() - 1; n >= 0; --n) {
    std::ranges::copy(weights.row(n), states.row(order() - 1).begin());
    std::ranges::fill(z.row(n), 0.0);
    const std::span<const double> gains = gain(n);
    for (int i = 0; i < order(); ++i) {
      for (int j = 0; j < z.cols; ++j) z(n, j) += gains[i] * states(i, j);
    }
    cascade_.advance_transposed(transitions_[steps_[n].transition], states);
  }
}

}  // namespace eigenbayes::detail
