#pragma once

#include "inference/chain_driver.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

// What the report draws is computed here, so that it needs to compute nothing.

/// Traces, rank histograms and autocorrelations of the potential, the named numbers and the
/// monitored column that mixes worst.
void add_chain_plots(const ChainResults& chains, Results& results);

}  // namespace eigenbayes::detail
