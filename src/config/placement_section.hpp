#pragma once

#include "config/section.hpp"
#include "problem/case.hpp"
#include "problem/case_builder.hpp"

namespace eigenbayes::detail {

/// Reads [placement] into a case that has all its other tables.
void read_placement(Section& root, Command command, Case& setup);

/// Whether the command concerns sensors that are yet to be placed. `check` takes a case so if it
/// has [placement] and no readings.
bool is_for_placement(const Case& setup, Command command);

}  // namespace eigenbayes::detail
