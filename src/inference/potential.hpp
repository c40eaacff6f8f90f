#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"

namespace eigenbayes::detail {

/// The operations that any step of a chain costs, whatever its potential.
constexpr double step_overhead = 5e3;

/// Minus the log likelihood: the posterior is exp(-Phi(z)) N(z; 0, I). The ranks of a
/// space group call it together, with the same z, and get the same answers.
class Potential {
 public:
  virtual ~Potential() = default;

  virtual int dimension() const = 0;
  /// Whether the gradient is cheap enough for every step of a chain.
  virtual bool has_gradient() const { return true; }
  /// Whether it has a gradient and a Hessian at all, if only for Laplace's Gaussian.
  virtual bool can_linearise() const { return has_gradient(); }
  /// Phi(z), and its gradient unless `gradient` is empty. Not finite if the model fails there.
  virtual double evaluate(std::span<const double> z, std::span<double> gradient) = 0;
  /// The same for each row of z. `gradients` has no columns if they are not wanted.
  virtual void evaluate_batch(ConstView z, std::span<double> values, View gradients);
  /// Whether that is faster than one row after another, so that chains should wait for each other.
  virtual bool takes_batches() const { return false; }
  /// The Hessian of Phi at z, or a positive approximation such as Gauss-Newton's, times a
  /// direction. The last evaluation must have been at z, with its gradient. By default, finite
  /// differences.
  virtual void apply_hessian(std::span<const double> z, std::span<const double> direction,
                             std::span<double> result);
  /// The same for each row of `directions`.
  virtual void apply_hessians(std::span<const double> z, ConstView directions, View results);
  /// How many rows that takes at once for the price of far fewer.
  virtual int hessians_at_once() const { return 1; }
  /// Whether apply_hessian() is free of the noise of finite differences.
  virtual bool has_exact_hessian() const { return false; }
  virtual bool is_quadratic() const { return false; }
  /// A rough cost of evaluate(), in floating-point operations. It sets the default cap on steps.
  virtual double cost() const { return 1e5; }
};

/// Some numbers that are stored with every draw.
struct Variable {
  std::string name;
  std::string axis;  ///< empty for a single number
  int count = 1;
  int monitored = 1;  ///< how many of its entries must converge
  int first = 0;      ///< its first column in a draw, which the chains decide
  int spacing = 1;    ///< of the monitored entries, which begin with the first

  int monitored_entry(int k) const { return k * spacing; }
};

/// A chain's state, as it is recorded.
struct ObservedState {
  std::span<const double> z;
  Random& random;           ///< for what the coordinates leave open
  double prior_factor = 1;  ///< the unknown factor on the prior, which z includes already
};

/// What is recorded of a chain's states. Called like a Potential.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual std::vector<Variable> variables() const = 0;
  virtual void observe(const ObservedState& state, std::span<double> values) = 0;

  /// Fields are too long to store: only their running means and variances are kept.
  virtual int field_size() const = 0;
  /// For this many of the first entries some draws are kept as well.
  virtual int snapshot_size() const { return 0; }
  virtual void observe_fields(const ObservedState& state, std::span<double> values) = 0;
};

}  // namespace eigenbayes::detail
