#pragma once

#include "inference/forward_map.hpp"
#include "inference/input_map.hpp"
#include "inference/noise.hpp"
#include "inference/potential.hpp"

namespace eigenbayes::detail {

/// Phi(z) = |L^-1 (map(inputs(z)) - data)|^2 / 2 + constant, where L L' is the noise's covariance.
class ForwardPotential final : public Potential {
 public:
  /// `map` must outlive it. Collective.
  ForwardPotential(InputMap inputs, ForwardMap& map, Noise noise, Comm space);

  void set_data(Vector data, double constant = 0);

  int dimension() const override { return inputs_.dimension(); }
  double cost() const override { return cost_; }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  /// Gauss-Newton's.
  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override;
  bool has_exact_hessian() const override { return true; }

  /// This rank's readings at the last z.
  const Vector& readings() const { return readings_; }

 private:
  void pull_back(std::span<double> gradient);

  InputMap inputs_;
  ForwardMap& map_;
  Noise noise_;
  Comm space_;
  double cost_;
  Vector data_;
  double constant_ = 0;
  Vector values_;
  Vector slopes_;
  Vector on_inputs_;
  Vector readings_;
  Vector whitened_;
};

}  // namespace eigenbayes::detail
