#pragma once

#include "config/section.hpp"
#include "problem/data_options.hpp"

namespace eigenbayes::detail {

/// [data], in the table that holds it.
Section data_section(Section& parent);

/// Reads [data] from the table that holds it. `may_be_exact` allows sigma = 0. It fills in no
/// default, so that a case keeps the identity that it had before a key existed.
DataOptions read_data(Section& parent, bool may_be_exact);

/// A column's heading, or its number from 1. Nothing if the key is absent.
std::optional<ColumnLabel> read_label(Section& section, std::string_view key);

/// The key time_format; empty if it is absent.
std::string read_time_format(Section& section);

}  // namespace eigenbayes::detail
