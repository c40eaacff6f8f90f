#pragma once

#include "inference/potential.hpp"

namespace eigenbayes::detail {

/// Gives a potential the derivatives that it lacks, by forward differences. A gradient, or a
/// product with the Hessian, costs an evaluation for each coordinate.
class DifferencedPotential final : public Potential {
 public:
  explicit DifferencedPotential(Potential& plain) : plain_(plain) {}

  int dimension() const override { return plain_.dimension(); }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override;

 private:
  double differentiate(Vector z, std::span<double> gradient);

  Potential& plain_;
  Vector gradient_;  ///< the last that was asked for
};

}  // namespace eigenbayes::detail
