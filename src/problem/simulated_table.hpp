#pragma once

#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// A table that the same case reads as these `values` at the places of the `readings`. Only the
/// root, which read them, may call it.
Sheet simulated_table(const Measurements& readings, const Vector& values, int dim,
                      const DataOptions& data, std::span<const HistoryOptions> histories);

}  // namespace eigenbayes::detail
