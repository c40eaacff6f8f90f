#pragma once

#include "eigenbayes/eigenbayes.hpp"
#include "inference/potential.hpp"

namespace eigenbayes::detail {

/// A user's functions of u, as a potential in the prior's coordinates z.
class UserModel : public Potential {
 public:
  /// `problem` must outlive it.
  explicit UserModel(const Problem& problem);

  /// u, valid until the next call.
  const Vector& unknown(std::span<const double> z);

  /// Is called before each call of the user's model, and may throw.
  void set_watcher(std::function<void()> watcher) { watcher_ = std::move(watcher); }

  int dimension() const override { return problem_.prior.dimension; }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  void evaluate_batch(ConstView z, std::span<double> values, View gradients) override;

 protected:
  /// Phi at each row of u, and its gradients in u if they have columns. Those start at zero.
  virtual void evaluate_unknowns(ConstView u, std::span<double> values, View gradients) = 0;
  void write_unknown(std::span<const double> z, std::span<double> u) const;

  const Problem& problem_;
  std::function<void()> watcher_ = [] {};

 private:
  Vector unknown_;
  Matrix unknowns_;
  Matrix gradients_;
};

/// For a problem that gives its potential.
class UserPotential final : public UserModel {
 public:
  using UserModel::UserModel;

  bool has_gradient() const override {
    return problem_.potential_with_gradient || problem_.potentials_with_gradients;
  }
  bool takes_batches() const override {
    return problem_.potentials || problem_.potentials_with_gradients;
  }

 private:
  void evaluate_unknowns(ConstView u, std::span<double> values, View gradients) override;
};

/// Phi = |(forward(u) - data) / sigma|^2 / 2. Without an adjoint it is linearised by differences,
/// at the cost of one call for each coordinate.
class UserMisfit final : public UserModel {
 public:
  UserMisfit(const Problem& problem, Vector sigma) : UserModel(problem), sigma_(std::move(sigma)) {}

  bool has_gradient() const override { return bool{problem_.adjoint}; }
  bool can_linearise() const override { return true; }
  bool takes_batches() const override { return problem_.takes_batches; }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override;
  bool has_exact_hessian() const override { return !has_gradient(); }

  /// A row for each row of u, valid until the next call.
  View readings(ConstView u);

 private:
  void evaluate_unknowns(ConstView u, std::span<double> values, View gradients) override;
  /// The same less the data, in units of sigma.
  View residuals(ConstView u);
  void linearise(std::span<const double> z);

  Vector sigma_;
  Matrix readings_;
  Vector linearised_at_;
  Vector residual_;    ///< there
  Matrix transposed_;  ///< of its Jacobian in z
};

}  // namespace eigenbayes::detail
