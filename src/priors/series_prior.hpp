#pragma once

#include "priors/series.hpp"
#include "priors/series_family.hpp"

namespace eigenbayes::detail {

/// `store` gets the basis when the prior is saved. With `on_every_group` each group gets the whole
/// field, and otherwise it stays spread over all ranks. Collective.
std::unique_ptr<Prior> make_series_prior(const Support& support, const SystemFamily& family,
                                         Series series, std::unique_ptr<ColumnStore> store,
                                         bool on_every_group,
                                         std::optional<SeriesFamily> alternatives);

}  // namespace eigenbayes::detail
