#pragma once

#include <span>
#include <utility>

namespace eigenbayes::detail {

enum class Link { identity, exp, softplus };

/// unknown = link(latent), in place. Every link is increasing.
void apply_link(Link link, std::span<double> values);
double apply_link(Link link, double latent);

/// For reporting: capped where a square would overflow, so that moments stay finite.
void apply_bounded_link(Link link, std::span<double> values);
/// That cap alone.
void bound_latent(Link link, std::span<double> values);

/// The link's derivative, from the values that it gave.
void link_slopes(Link link, std::span<const double> unknown, std::span<double> slopes);

/// The latent value of an unknown, which must be positive unless the link is the identity.
double invert_link(Link link, double unknown);

/// The mean and standard deviation of link(N(mean, sd^2)).
std::pair<double, double> linked_moments(Link link, double mean, double sd);

}  // namespace eigenbayes::detail
