#pragma once

#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// The readings of all the parts of `defaults.options`, one table after the other. No two tables
/// share a sensor. Collective.
Measurements read_parts(const DataDefaults& defaults, int dim, bool with_values, const Comm& world,
                        Log& log);

/// Puts each part's contents in place of its files' names.
void add_parts(const Measurements& data, Identity& identity);

}  // namespace eigenbayes::detail
