#pragma once

#include <cmath>
#include <coroutine>
#include <optional>

#include "inference/gaussian.hpp"
#include "inference/potential.hpp"
#include "inference/warp.hpp"

namespace eigenbayes::detail {

/// A chain's state, in the coordinates w that make the reference Gaussian standard.
struct Position {
  explicit Position(int dimension, bool with_gradient = false)
      : w(dimension), gradient(with_gradient ? dimension : 0) {}

  Vector w;
  Vector gradient;       ///< of Psi; empty if the kernel needs none
  double value = 0;      ///< Psi; infinite where the model fails
  double potential = 0;  ///< Phi
};

/// The posterior as exp(-Psi(w)) N(w; 0, I), where z = mean + R w and R R' is the covariance of a
/// reference Gaussian. With the prior as the reference, w = z and Psi = Phi. A kernel that is
/// written for the prior therefore serves every reference. With a Warp g, z = g(mean + R w).
class Target {
 public:
  Target(Potential& potential, Gaussian reference);

  int dimension() const { return reference_.dimension(); }
  const Gaussian& reference() const { return reference_; }
  void set_reference(Gaussian reference);
  const Warp& warp() const { return warp_; }
  /// Only for a reference other than the prior.
  void set_warp(Warp warp) { warp_ = std::move(warp); }

  /// Fills in a position from its w. False if the model fails there.
  bool evaluate(Position& position);
  /// The same for several. None of them depends on the others, not even in its rounding.
  void evaluate(std::span<Position* const> positions);

  struct Evaluation {
    bool await_ready() const {
      if (target.takes_batches()) return false;
      target.evaluate(position);
      return true;
    }
    void await_suspend(std::coroutine_handle<> task) const {
      target.waiting_.push_back(&position);
      target.tasks_.push_back(task);
    }
    bool await_resume() const { return std::isfinite(position.value); }

    Target& target;
    Position& position;
  };
  /// The same for a Task to await. If the model takes batches, the task waits for serve().
  Evaluation evaluated(Position& position) { return {*this, position}; }
  bool has_gradient() const { return potential_.has_gradient(); }
  bool takes_batches() const { return potential_.takes_batches(); }
  /// Evaluates in one batch what tasks are waiting for, and lets them go on. False if none was.
  bool serve();

  /// The z of a w, valid until the next call.
  std::span<const double> whitened(std::span<const double> w);
  /// The w of a z.
  Vector standardised(std::span<const double> z);
  /// log |det R|
  double log_determinant();
  /// The components of a vector in the reference's subspace.
  void restrict(std::span<const double> full, std::span<double> inside) const;
  /// full += the vector with those components.
  void add_extended(std::span<const double> inside, std::span<double> full) const;

 private:
  /// Turns each row from a w into its mean + R w.
  void whiten(View rows);
  /// Each row v becomes R v or R' v, where R has this root in the reference's subspace.
  void apply_root(const Matrix& root, Op op, View rows);

  Potential& potential_;
  Gaussian reference_;
  Warp warp_;
  bool is_prior_ = false;
  // Only chains that change their reference need these, so they are found on first use.
  std::optional<Matrix> inverse_root_;
  std::optional<double> log_determinant_;
  std::vector<Position*> waiting_;
  std::vector<std::coroutine_handle<>> tasks_;  ///< that wait for those
  // Work space, with a row for each position.
  Vector z_;
  Vector unwarped_;
  Vector gradients_;
  Vector potentials_;
  Vector inside_;
  Vector change_;
};

}  // namespace eigenbayes::detail
