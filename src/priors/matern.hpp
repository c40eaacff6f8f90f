#pragma once

#include "priors/covariance.hpp"

namespace eigenbayes::detail {

/// A stationary field with the Matérn covariance. It is factored between the nodes and the points
/// that are read directly, and kriged from those to any other point.
class MaternCovariance final : public Covariance {
 public:
  MaternCovariance(double nu, double length) : nu_(nu), length_(length) {}

  MeshNeeds needs(int dim) const override;
  double coordinates(int /*dim*/, double nodes, int /*modes*/) const override { return nodes; }
  std::optional<Spectrum> spectrum(const WeylLaw& weyl, std::optional<double> sd) const override;
  std::shared_ptr<const Covariance> without_remainder(int modes) const override;
  std::unique_ptr<Prior> discretise(const Support& support, const PriorRequest& request,
                                    ErrorEstimate& error, Log& log) const override;
  FieldSampler sampler(const Prior& prior, const Level& finer, const SiteList& list) const override;

 private:
  double nu_;
  double length_;
  bool has_remainder_ = true;
};

/// The share of its variance that a Matérn prior was allowed to neglect. It is 0 for other priors,
/// and where a smaller share would change nothing.
double neglected_share(const Prior& prior);

}  // namespace eigenbayes::detail
