#pragma once

#include "inference/mixture.hpp"
#include "inference/posterior.hpp"

// The answers that every Gaussian posterior gives in the same way, however it holds its covariance.
namespace eigenbayes::detail {

/// The draws for a variance that is too costly to compute. They give its root to 2%.
constexpr int draws_for_variances = 1000;

/// The marginals behind a quantity's link, from those of its latent entries less `offset`.
Marginals linked_marginals(const Quantity& quantity, Intervals found, const Vector& offset);

/// Its limits less that offset.
inline Vector limits_beyond(const Quantity& quantity, const Vector& offset) {
  return quantity.limits.empty() ? Vector() : combine(quantity.limits, -1, offset);
}

/// For a quantity that is not affine.
Marginals marginals_from_draws(const Posterior& posterior, const Quantity& quantity,
                               std::optional<double> level);

/// Posterior::mean(), where z has the mean `centre`.
Vector gaussian_mean(const Posterior& posterior, const Quantity& quantity, const Vector& centre);

}  // namespace eigenbayes::detail
