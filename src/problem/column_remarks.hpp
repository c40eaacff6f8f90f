#pragma once

#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// Warns of columns of data.file that may not be read as they were meant, or refuses them.
void remark_on_columns(const Table& table, const DataDefaults& defaults, Log& log);

}  // namespace eigenbayes::detail
