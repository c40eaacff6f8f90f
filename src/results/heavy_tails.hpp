#pragma once

#include "results/results.hpp"

namespace eigenbayes::detail {

/// `mean_reliable` and `sd_reliable` for this rank's entries, as 1 or 0.
Columns reliability_columns(const Marginals& marginals);

/// Warns of the functionals, scales and probes whose moments are marked, naming the first few.
void warn_of_heavy_tails(const Results& results, Log& log);

}  // namespace eigenbayes::detail
