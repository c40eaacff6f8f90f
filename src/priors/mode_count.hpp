#pragma once

#include "priors/covariance.hpp"
#include "priors/series_weights.hpp"

namespace eigenbayes::detail {

/// The default length of a series: the larger of n^(d / (2 alpha + d)) and the number of modes that
/// the data inform. Collective.
int default_mode_count(const SeriesOptions& options, std::optional<double> sd,
                       const DataOutlook& outlook, Log& log);

}  // namespace eigenbayes::detail
