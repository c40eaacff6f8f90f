#pragma once

#include "linalg/sparse.hpp"
#include "priors/prior.hpp"
#include "priors/square_root.hpp"

namespace eigenbayes::detail {

/// mean + interpolation (root z): the root gives values on some carrier, such as the nodes, and
/// those are interpolated to the sites. `root` must outlive the map, which never communicates.
std::shared_ptr<const AffineMap> latent_field(const SquareRoot& root, SparseRows interpolation,
                                              Vector mean, Use use);

}  // namespace eigenbayes::detail
