#pragma once

#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// The readings of data.file, row by row, and within a row from the left. They have times and sigma
/// only where a table gives them. Without `with_values` they are the places of readings to be
/// simulated, whose columns may then be empty or absent.
Measurements read_readings(const DataDefaults& defaults, int dim, bool with_values, Log& log);

}  // namespace eigenbayes::detail
