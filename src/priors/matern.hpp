#pragma once

#include "priors/covariance.hpp"
#include "priors/matern_lengths.hpp"

namespace eigenbayes::detail {

/// A stationary field with the Matérn covariance. It is factored between the nodes and the points
/// that are read directly, and kriged from those to any other point. The mesh and the spectrum are
/// those of its shortest length.
class MaternCovariance final : public Covariance {
 public:
  MaternCovariance(double nu, MaternLengths lengths) : nu_(nu), lengths_(std::move(lengths)) {}
  MaternCovariance(double nu, double length) : MaternCovariance(nu, MaternLengths{{{length}}}) {}

  std::shared_ptr<const Covariance> on_domain(int dim, const Point& extent) const override;
  std::vector<Number> shapes() const override { return lengths_.unknown(); }
  std::shared_ptr<const Covariance> with_shapes(std::span<const double> values) const override;
  MeshNeeds needs(int dim) const override;
  double coordinates(int /*dim*/, double nodes, int /*modes*/) const override { return nodes; }
  std::optional<Spectrum> spectrum(const WeylLaw& weyl, std::optional<double> sd) const override;
  std::shared_ptr<const Covariance> without_remainder(int modes) const override;
  std::unique_ptr<Prior> discretise(const Support& support, const PriorRequest& request,
                                    ErrorEstimate& error, Log& log) const override;
  FieldSampler sampler(const Prior& prior, const Level& finer, const SiteList& list) const override;

 private:
  double nu_;
  MaternLengths lengths_;
  bool has_remainder_ = true;
};

/// The share of its variance that a Matérn prior was allowed to neglect. It is 0 for other priors,
/// and where a smaller share would change nothing.
double neglected_share(const Prior& prior);

}  // namespace eigenbayes::detail
