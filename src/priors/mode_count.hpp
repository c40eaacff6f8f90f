#pragma once

#include "priors/covariance.hpp"
#include "priors/series_weights.hpp"

namespace eigenbayes::detail {

/// The series' weights by Weyl's law, before any eigenvalue is known.
SeriesWeights weights_by_weyl(const SeriesOptions& options, std::optional<double> sd,
                              const WeylLaw& weyl, int modes, bool is_whole);

/// The default length of a series that must be cut: the larger of n^(d / (2 alpha + d)) and the
/// number of modes that the data inform. Collective.
int default_mode_count(const SeriesOptions& options, std::optional<double> sd,
                       const DataOutlook& outlook, Log& log);

/// How many modes of a whole series to compute. The answer does not depend on it, only the work.
/// Collective.
int computed_mode_count(const SeriesOptions& options, std::optional<double> sd,
                        const DataOutlook& outlook);

}  // namespace eigenbayes::detail
