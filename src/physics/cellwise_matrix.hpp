#pragma once

#include "physics/conductivity_matrix.hpp"

namespace eigenbayes::detail {

/// A ConductivityMatrix that works by dense products over many cells at once, for a conductivity
/// that varies within them. The arguments are those of make_conductivity_matrix().
std::unique_ptr<ConductivityMatrix> make_cellwise_matrix(const Space& space,
                                                         std::span<const int> site_class,
                                                         std::span<const Frame> roots);

}  // namespace eigenbayes::detail
