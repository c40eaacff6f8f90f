#pragma once

#include "inference/chain_driver.hpp"
#include "results/mesh_fields.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

// What the report draws is computed here, so that it needs to compute nothing.

/// Traces, rank histograms and autocorrelations of the potential, the named numbers and the
/// monitored column that mixes worst.
void add_chain_plots(const ChainResults& chains, Results& results);

/// The fields on the three planes through the centroid that its principal axes span. Collective
/// over the space group.
void add_slices(const Space& space, const MeshFields& fields, Results& results);

}  // namespace eigenbayes::detail
