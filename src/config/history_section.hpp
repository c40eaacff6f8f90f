#pragma once

#include "config/section.hpp"
#include "problem/data_options.hpp"

namespace eigenbayes::detail {

/// Reads every [history.NAME], in the order of their names.
std::vector<HistoryOptions> read_history_options(Section& root);

}  // namespace eigenbayes::detail
