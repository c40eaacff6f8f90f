#pragma once

#include "priors/covariance.hpp"

namespace eigenbayes::detail {

/// A stationary field with the Matérn covariance, factored between the nodes.
class MaternCovariance final : public Covariance {
 public:
  MaternCovariance(double nu, double length) : nu_(nu), length_(length) {}

  MeshNeeds needs(int dim) const override;
  double coordinates(double nodes, int /*modes*/) const override { return nodes; }
  std::unique_ptr<Prior> discretise(const Support& support, const PriorRequest& request,
                                    ErrorEstimate& error, Log& log) const override;

 private:
  double nu_;
  double length_;
};

}  // namespace eigenbayes::detail
