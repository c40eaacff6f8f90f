#pragma once

#include "priors/series.hpp"

namespace eigenbayes::detail {

/// `store` gets the basis when the prior is saved. With `on_every_group` each group gets the whole
/// field, and otherwise it stays spread over all ranks. Collective.
std::unique_ptr<Prior> make_series_prior(const Support& support, const SystemFamily& family,
                                         Series series, std::unique_ptr<ColumnStore> store,
                                         bool on_every_group);

}  // namespace eigenbayes::detail
