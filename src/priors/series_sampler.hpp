#pragma once

#include "priors/series.hpp"

namespace eigenbayes::detail {

/// Draws of a whole series that use none of its computed modes: a power of the Laplacian on `space`
/// times white noise. Each pointwise site also gets the variance that is finer than that mesh. Only
/// the scale and the shift are the series'. Collective over the space group.
FieldSampler whole_series_sampler(const Series& series, const Space& space,
                                  const SystemFamily& family, const SiteList& list);

}  // namespace eigenbayes::detail
