#pragma once

#include "priors/covariance.hpp"
#include "priors/series_weights.hpp"
#include "spectral/eigenbasis.hpp"

namespace eigenbayes::detail {

/// The Laplacian's eigenfunctions on one support, with their weights in the prior.
struct Series {
  Eigenbasis basis;
  int modes;  ///< the leading eigenpairs that are in use
  SeriesWeights weights;
  double eigenvalue_error;
  std::uint64_t key;  ///< a hash of the mesh, the degree and the fixed nodes
};

/// A sum of eigenfunctions with independent coefficients.
class SeriesCovariance final : public Covariance {
 public:
  explicit SeriesCovariance(SeriesOptions options) : options_(std::move(options)) {}

  MeshNeeds needs(int /*dim*/) const override {
    return {.is_spectral = true, .key = "prior.modes"};
  }
  int choose_modes(const DataOutlook& outlook, std::optional<double> sd, Log& log) const override;
  std::optional<int> given_modes() const override { return options_.modes; }
  FixedNodes fixed_nodes() const override { return options_.boundary; }
  double coordinates(double /*nodes*/, int modes) const override { return modes; }
  std::unique_ptr<Prior> discretise(const Support& support, const PriorRequest& request,
                                    ErrorEstimate& error, Log& log) const override;

 private:
  SeriesOptions options_;
};

}  // namespace eigenbayes::detail
