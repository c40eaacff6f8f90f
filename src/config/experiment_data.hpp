#pragma once

#include "config/section.hpp"
#include "problem/case.hpp"
#include "problem/case_builder.hpp"

namespace eigenbayes::detail {

/// Whether a table's `data.of` makes its rows readings of an unknown, and not of the state.
bool reads_an_unknown(Section& parent);

/// Gives the case's data a part for each [[experiment]], and one for its own table if it has such a
/// one or that reads an unknown. It tells the equation what they read, and which one outputs show.
void read_experiment_data(Section& root, Command command, Case& setup);

}  // namespace eigenbayes::detail
