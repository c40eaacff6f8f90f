#pragma once

#include "inference/mixture.hpp"
#include "inference/posterior.hpp"

namespace eigenbayes::detail {

/// A Gaussian, or a mixture of them, inside a subspace of z. Outside it z keeps the prior's
/// covariance. It is exact for affine quantities, also behind a link, and draws for the others.
class GaussianPosterior final : public Posterior {
 public:
  /// The subspace is everything.
  GaussianPosterior(Mixture inside, std::uint64_t seed, PosteriorReport report);
  /// The rows of `directions` are an orthonormal basis of the subspace. Outside it, the mean is
  /// that of `centre`.
  GaussianPosterior(Mixture inside, std::shared_ptr<const CyclicMatrix> directions, Vector centre,
                    std::uint64_t seed, PosteriorReport report);

  /// All these ranks ask for the same, so they can divide a large covariance among them.
  void share_among(Comm comm) { sharing_ = std::move(comm); }

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override;
  Matrix draws(const Quantity& quantity, int count) const override;
  Vector mean(const Quantity& quantity) const override;
  std::optional<Matrix> covariance(int count) const override;
  std::optional<CyclicMatrix> spread_covariance(int count) const override;

 private:
  int dimension() const { return static_cast<int>(mean_.size()); }
  void remove_inside(View rows) const;
  Mixture::Draws coordinate_draws(int first, int count) const;
  CyclicMatrix covariance_over(const Comm& comm, int count) const;
  Intervals of_dense(const DenseMap& map, std::span<const double> remainder,
                     std::optional<double> level, std::span<const double> limits) const;
  Intervals of_operator(const AffineMap& map, std::span<const double> remainder,
                        std::optional<double> level, std::span<const double> limits) const;
  /// Whether a few entries are better drawn from their own covariance than from draws of z.
  bool draws_from_covariance(const Quantity& quantity, int count) const;
  /// The quantity's posterior as a function of one standard normal number for each entry.
  Quantity standardised(const Quantity& quantity) const;

  Mixture inside_;
  std::shared_ptr<const CyclicMatrix> directions_;  ///< null if the subspace is everything
  Vector outside_mean_;
  Vector mean_;
  std::uint64_t seed_;
  Comm sharing_;
};

}  // namespace eigenbayes::detail
