#pragma once

#include "evolution/known_history.hpp"
#include "io/checkpoint.hpp"
#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// The histories in the order of `options`, on the clock of the readings. Collective.
std::vector<KnownHistory> read_histories(std::span<const HistoryOptions> options,
                                         const DataOptions& data, const Measurements& readings,
                                         const Comm& world, Log& log);

/// Adds the columns of the histories that are in data.file, in their order.
void request_histories(TableRequest& request, std::span<const HistoryOptions> options);

/// Refuses a history that does not cover the times from `first` to `last`, up to rounding.
void require_range(const KnownHistory& history, double first, double last);

/// Puts the histories' contents in place of their files' names.
void add_contents(std::span<const KnownHistory> histories, Identity& identity);

/// For a history that was already at work when the first reading, and with it the model, began.
void warn_of_early_change(const KnownHistory& history, Log& log);

}  // namespace eigenbayes::detail
