#pragma once

#include "priors/covariance.hpp"
#include "priors/series_weights.hpp"
#include "spectral/eigenbasis.hpp"

namespace eigenbayes::detail {

class TailVariance;

/// The Laplacian's eigenfunctions on one support, with their weights in the prior.
struct Series {
  /// After its first `modes` columns, a prior may keep other functions in it.
  Eigenbasis basis;
  int modes;  ///< the leading eigenpairs that are in use
  SeriesWeights weights;
  double eigenvalue_error;
  std::uint64_t key;  ///< a hash of the mesh, the degree and the fixed nodes
  std::shared_ptr<const TailVariance> tail_variance;  ///< null if the series is cut
  bool is_on_every_group = false;  ///< whether each has all the rows of the basis, or its share
};

/// A sum of eigenfunctions with independent coefficients. It is cut where the options say so or
/// its variance would be infinite, and is otherwise whole.
class SeriesCovariance final : public Covariance {
 public:
  explicit SeriesCovariance(SeriesOptions options) : options_(std::move(options)) {}

  std::shared_ptr<const Covariance> on_domain(int dim, const Point& extent) const override;
  std::vector<Number> shapes() const override;
  std::shared_ptr<const Covariance> with_shapes(std::span<const double> values) const override;
  MeshNeeds needs(int dim) const override {
    return {.is_spectral = true,
            .is_whole = is_whole(dim),
            .key = is_whole(dim) ? "data.sigma" : "prior.modes"};
  }
  int choose_modes(const DataOutlook& outlook, std::optional<double> sd, Log& log) const override;
  std::optional<int> given_modes() const override { return options_.modes; }
  FixedNodes fixed_nodes() const override { return options_.boundary; }
  double coordinates(int /*dim*/, double /*nodes*/, int modes) const override { return modes; }
  std::optional<Spectrum> spectrum(const WeylLaw& weyl, std::optional<double> sd) const override;
  std::shared_ptr<const Covariance> without_remainder(int modes) const override;
  std::unique_ptr<Prior> discretise(const Support& support, const PriorRequest& request,
                                    ErrorEstimate& error, Log& log) const override;
  FieldSampler sampler(const Prior& prior, const Level& finer, const SiteList& list) const override;

 private:
  bool is_whole(int dim) const {
    return !options_.modes && (options_.infers_alpha || options_.alpha > dim / 2.0);
  }

  SeriesOptions options_;
};

}  // namespace eigenbayes::detail
