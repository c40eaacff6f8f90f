#include "inference/gaussian_marginals.hpp"

#include <cmath>

#include "inference/diagnostics.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The draws for a quantity that is not affine. They give its mean to 2% of a standard deviation.
constexpr int draws_for_marginals = 2000;

}  // namespace

Marginals linked_marginals(const Quantity& quantity, Intervals found, const Vector& offset) {
  add_scaled(1, offset, found.mean);

  Marginals result{.latent_mean = std::move(found.mean),
                   .latent_sd = std::move(found.sd),
                   .above = std::move(found.above)};
  for (int k = 0; k < std::ssize(offset); ++k) {
    const auto [mean, sd] = linked_moments(quantity.link.value_or(Link::identity),
                                           result.latent_mean[k], result.latent_sd[k]);
    result.mean.push_back(mean);
    result.sd.push_back(sd);
  }
  if (found.lower.empty()) return result;
  // Every link is increasing, so it takes quantiles to quantiles.
  quantity.apply_link(result.lower = combine(found.lower, 1, offset));
  quantity.apply_link(result.upper = combine(found.upper, 1, offset));
  quantity.apply_link(result.median = combine(found.median, 1, offset));
  return result;
}

Marginals marginals_from_draws(const Posterior& posterior, const Quantity& quantity,
                               std::optional<double> level) {
  Quantity latent = quantity;
  latent.link.reset();
  const Matrix all = posterior.draws(latent, draws_for_marginals);
  Marginals result{.independent_draws = draws_for_marginals};
  for (int k = 0; k < all.cols(); ++k) {
    Vector values = all.column(k);
    if (!quantity.limits.empty()) result.above.push_back(share_above(values, quantity.limits[k]));
    if (quantity.link) {
      const Estimate before = summarise_finite(values, 0);
      result.latent_mean.push_back(before.mean);
      result.latent_sd.push_back(before.sd);
      quantity.apply_link(values);
    }
    result.append(summarise_finite(std::move(values), level.value_or(0)), level.has_value());
  }
  return result;
}

Vector gaussian_mean(const Posterior& posterior, const Quantity& quantity, const Vector& centre) {
  if (quantity.link.value_or(Link::identity) != Link::identity)
    return posterior.marginals(quantity, std::nullopt).mean;
  Vector values(quantity.entries.size());
  quantity.evaluate_latent(centre, values);
  return values;
}

}  // namespace eigenbayes::detail
