#pragma once

#include "inference/design_posterior.hpp"
#include "inference/directions.hpp"
#include "problem/outputs.hpp"

namespace eigenbayes::detail {

/// The variance of a problem's first field, for a posterior on some directions of z and then its
/// numbers. A link counts with the slope, at each site, that gives the prior's variance there. All
/// calls are collective over the whole grid.
class FieldVariance {
 public:
  /// `unknown` must outlive it.
  FieldVariance(const Unknown& unknown, bool for_a_map);

  /// With the variance's average over the domain as its goal.
  DesignPosterior prior(const Directions& directions, int numbers);
  /// At the sites of on_body().
  Vector at_sites(const Directions& directions, const DesignPosterior& posterior) const;

 private:
  /// The field's change along each direction, with a row for each site.
  Matrix changes(const Directions& directions) const;
  /// The domain's averages of the products of its columns.
  Matrix mean_products(const Matrix& changes) const;

  const Unknown& unknown_;
  FieldRule rule_;
  /// Whether the prior itself gives the average, which the nodes would miss beside a wall.
  bool knows_average_;
  std::shared_ptr<const AffineMap> latent_;
  Vector variances_;  ///< of the prior
  Vector slopes_;
  std::optional<DesignPosterior> on_all_;  ///< the prior, where the directions were all there are
};

}  // namespace eigenbayes::detail
