#pragma once

#include <functional>

#include "core/draw_archive.hpp"
#include "eigenbayes/estimate.hpp"

namespace eigenbayes::detail {

// The ranks divide the listed columns, read a few at a time, and all get the results.
// Collective.

/// Computes `width` numbers from each column's draws, which `compute` gets with a row a chain.
Matrix reduce_columns(
    const KeptDraws& kept, const std::vector<int>& columns, int width, const Comm& world,
    const std::function<void(int column, ConstView chains, std::span<double> result)>& compute);

struct ColumnCheck {
  Diagnostics diagnostics;
  double not_finite = 0;  ///< how many of its draws
};
std::vector<ColumnCheck> diagnose_columns(const KeptDraws& kept, const std::vector<int>& columns,
                                          bool bulk_only, const Comm& world);

/// The estimates of `transform` of each column. They have quantiles if the level is not 0, and
/// tails if the columns' effective sample sizes are given.
std::vector<Estimate> estimate_columns(
    const KeptDraws& kept, const std::vector<int>& columns, double level,
    const std::map<int, double>& effective_sizes, const Comm& world,
    const std::function<void(std::span<double>)>& transform = {});

}  // namespace eigenbayes::detail
