#pragma once

#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// A table that the same case reads as these `values` at the places of the `readings`. Only the
/// root, which read them, may call it.
Sheet simulated_table(const Measurements& readings, const Vector& values, int dim,
                      const DataOptions& data, std::span<const HistoryOptions> histories);
/// One such for each part.
std::vector<Sheet> simulated_tables(const Measurements& readings, const Vector& values, int dim,
                                    const DataOptions& data,
                                    std::span<const HistoryOptions> histories);
/// All the parts' rows, with a column that names their experiments.
Sheet joined_table(const Measurements& readings, const Vector& values, int dim);

}  // namespace eigenbayes::detail
