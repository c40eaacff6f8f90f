#pragma once

#include "fem/space.hpp"
#include "priors/prior.hpp"
#include "priors/square_root.hpp"

namespace eigenbayes::detail {

/// mean + interpolation (root z): the root gives values on some carrier, such as the nodes, and
/// those are interpolated to the sites. `root` must outlive the map, which never communicates.
std::shared_ptr<const AffineMap> latent_field(const SquareRoot& root, SparseRows interpolation,
                                              Vector mean, Use use);
/// The same where the carrier is a space's nodes.
std::shared_ptr<const AffineMap> latent_field(const SquareRoot& root, const Space& space,
                                              std::span<const Site> sites, Vector mean, Use use);

}  // namespace eigenbayes::detail
