#pragma once

#include "inference/scaled_laplace.hpp"

namespace eigenbayes::detail {

/// Which directions of the field keep their size when the prior's factor moves, and how far.
struct Centring {
  /// Empty if that factor is known.
  static Centring of(const ScaledLaplace& fit, const ScalePriors& priors);

  Matrix directions;  ///< V, with orthonormal rows
  Vector shares;      ///< c
  double prior = 1;   ///< the factor at which coordinates and field are in plain proportion
};

/// A state in the coordinates of the problem with both factors at 1.
struct PlainState {
  Vector z;
  double noise = 1;
  double prior = 1;
};

/// A Gaussian close to the joint posterior, in the coordinates of a Hierarchy with the fit's
/// centring.
Gaussian joint_gaussian(const ScaledLaplace& fit, const ScalePriors& priors);

/// A problem whose unknown factors are sampled with the field. Their standardised logarithms come
/// first among the coordinates, the noise's before the prior's.
///
/// Where the data decide a direction, its size should not move with the prior's factor s; where
/// they do not, it should. So direction k of the field is its coordinate times s^(1 - c_k), where
/// c_k is the share that the data decide: a partly centred parametrisation without a funnel at
/// either end.
class Hierarchy final : public Potential, public Observer {
 public:
  Hierarchy(Potential& potential, Observer& observer, const ScalePriors& priors, Centring centring);

  const Centring& centring() const { return centring_; }
  PlainState plain_state(std::span<const double> z);
  /// To and from the coordinates with no centring, which every Hierarchy of a problem shares.
  Vector uncentred(std::span<const double> z) { return stretched(z, 1); }
  Vector centred(std::span<const double> z) { return stretched(z, -1); }

  int dimension() const override { return priors_.unknowns() + potential_.dimension(); }
  double cost() const override { return potential_.cost(); }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  void evaluate_batch(ConstView z, std::span<double> values, View gradients) override;
  bool has_gradient() const override { return potential_.has_gradient(); }
  bool takes_batches() const override { return potential_.takes_batches(); }

  std::vector<Variable> variables() const override;
  void observe(const ObservedState& state, std::span<double> values) override;
  int field_size() const override { return observer_.field_size(); }
  int snapshot_size() const override { return observer_.snapshot_size(); }
  void observe_fields(const ObservedState& state, std::span<double> values) override {
    observer_.observe_fields(for_plain(state), values);
  }

 private:
  /// The plain problem's coordinates, valid until the next call.
  std::span<const double> plain(std::span<const double> z);
  /// From the plain potential and its gradient at x, which is of the last z.
  double complete(std::span<const double> x, double potential, std::span<double> gradient);
  std::span<double> of_field(std::span<double> gradient) const {
    return gradient.empty() ? gradient : gradient.subspan(priors_.unknowns());
  }
  Vector stretched(std::span<const double> z, double power);

  ObservedState for_plain(const ObservedState& state) {
    const std::span<const double> z = plain(state.z);
    return {z, state.random, prior_};
  }

  Potential& potential_;
  Observer& observer_;
  ScalePriors priors_;
  Centring centring_;
  // For the last z:
  double noise_ = 1;
  double prior_ = 1;
  Vector x_;
  Vector components_;  ///< V z, along Laplace's directions
  Vector shrink_;      ///< (s / fitted s)^-c
  Vector work_;
};

}  // namespace eigenbayes::detail
