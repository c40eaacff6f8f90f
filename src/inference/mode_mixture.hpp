#pragma once

#include <memory>

#include "inference/posterior.hpp"

namespace eigenbayes::detail {

/// A mixture of Gaussian posteriors, one about each mode. Its moments are exact. Its quantiles take
/// each mode's latent marginal as normal, and come from draws if the quantity is not affine.
class ModeMixture final : public Posterior {
 public:
  /// The report is the first part's, with the scales and the evidence of all. `level` is that of
  /// the scales' intervals.
  ModeMixture(std::vector<std::unique_ptr<Posterior>> parts, Vector weights, int dimension,
              double level, std::uint64_t seed);

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override;
  Matrix draws(const Quantity& quantity, int count) const override;
  Vector mean(const Quantity& quantity) const override;
  std::optional<Matrix> covariance(int count) const override;

 private:
  void mix_scales(double level);

  std::vector<std::unique_ptr<Posterior>> parts_;
  Vector weights_;
  int dimension_;
  std::uint64_t seed_;
};

}  // namespace eigenbayes::detail
