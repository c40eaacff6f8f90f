#include "problem/histories.hpp"

#include "core/checksum.hpp"
#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// Times that differ by less than this share differ by rounding.
constexpr double rounding = 1e-12;

/// Of several values at one time, the history arrives at the first and goes on from the last.
void take_samples(const Vector& times, const Vector& values, KnownHistory& history) {
  std::vector<int> order;
  for (int row = 0; row < std::ssize(values); ++row) {
    if (!std::isnan(values[row])) order.push_back(row);
  }
  const auto time_of = [&](int row) { return times[row]; };
  if (!std::ranges::is_sorted(order, {}, time_of)) std::ranges::stable_sort(order, {}, time_of);
  for (const int row : order) {
    if (!history.times.empty() && history.times.back() == times[row]) {
      history.values.back() = values[row];
      continue;
    }
    history.times.push_back(times[row]);
    history.values.push_back(values[row]);
    history.left_limits.push_back(values[row]);
  }
  if (history.holds || history.left_limits == history.values) history.left_limits = Vector();
}

/// A gap is bridged as the time between any two rows is.
void take_column(const Table& table, const Table::Column& column, const Vector& times,
                 KnownHistory& history, Log& log) {
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (!std::isnan(times[row]) || std::isnan(column.values[row])) continue;
    refuse("{}:{}: the row has no t. Fill it in or remove the row.", table.file, table.lines[row]);
  }
  take_samples(times, column.values, history);
  if (history.times.size() < 2) {
    refuse("{} needs values at two times at least, and its column of {} has {}.", history.origin,
           table.file, history.times.empty() ? "none" : "them at one");
  }
  int gaps = 0;
  int first_gap = 0;
  for (std::size_t row = 0; row < times.size(); ++row) {
    const bool is_gap = std::isnan(column.values[row]) && times[row] > history.times.front() &&
                        times[row] < history.times.back() &&
                        !std::ranges::binary_search(history.times, times[row]);
    if (is_gap && gaps++ == 0) first_gap = table.lines[row];
  }
  if (gaps == 0) return;
  log.warn(fmt::format("{}: {} has no value on {} row{}, from line {}, and {} there.", table.file,
                       column.name, gaps, gaps == 1 ? "" : "s", first_gap,
                       history.holds ? "keeps its last one" : "is interpolated"));
}

/// The request for a table's time, in which `key` picks the column.
TableRequest time_request(const std::optional<ColumnLabel>& label, const std::string& key,
                          const DataOptions& data) {
  TableRequest request{.time_format = {data.time_format}, .gap_marks = data.gap_marks};
  request.advice = [key](const Cells& /*missing*/, const Cells& /*spare*/) {
    return fmt::format("Name the column of times t, or give its heading or its number in {}.", key);
  };
  request_time(request, true, label);
  return request;
}

Table read_own_table(const HistoryOptions& history, const DataOptions& data) {
  const std::string key = "history." + history.name;
  TableRequest request = time_request(history.time_column, key + ".time_column", data);
  const bool has_format = !history.time_format.empty();
  request.time_format = {has_format ? history.time_format : data.time_format, !has_format,
                         key + ".time_format"};
  request.columns.push_back({key, WantedColumn::Kind::reading, true, history.column});
  Table table = history.table.value().read(request);
  refuse_backwards(table.file, table["t"].values, table.lines);
  return table;
}

/// Every row counts, whatever the start and the window. If the readings have no times, the first
/// table sets the clock.
void read_columns(std::span<const HistoryOptions> options, const DataOptions& data,
                  const Measurements& readings, std::span<KnownHistory> histories, Log& log) {
  std::optional<Clock> clock = readings.source.clock;
  const auto take = [&](const Table& table, const auto& is_there) {
    if (!clock) clock.emplace(table, data);
    const Vector times = clock->times(table);
    for (std::size_t k = 0; k < options.size(); ++k) {
      if (is_there(options[k]))
        take_column(table, table["history." + options[k].name], times, histories[k], log);
    }
  };
  if (std::ranges::any_of(options, &HistoryOptions::is_in_data_file)) {
    // The readings' own request finds the same header and the same times.
    TableRequest request =
        clock ? readings.source.request : time_request(data.label("t"), "data.columns.t", data);
    request_histories(request, options);
    take(data.table.value().read(request), std::mem_fn(&HistoryOptions::is_in_data_file));
  }
  for (const HistoryOptions& one : options) {
    if (one.table)
      take(read_own_table(one, data), [&](const auto& other) { return &other == &one; });
  }
}

/// The table whose clock a history keeps: the one that holds it, or else the first.
std::size_t part_with(const HistoryOptions& history, const DataOptions& data) {
  if (history.is_in_data_file()) {
    const auto others = std::ranges::count_if(data.parts, [&](const DataOptions& part) {
      return !part.is_direct() && part.table.value().name() != data.table.value().name();
    });
    if (others == 0 || data.parts[0].name.empty()) return 0;
    refuse(
        "{} names a column, and the experiments have several files. Give the history its `file`.",
        history.origin);
  }
  const auto holder = std::ranges::find_if(data.parts, [&](const DataOptions& part) {
    return history.table && part.table.value().name() == history.table->name();
  });
  return holder == data.parts.end() ? 0 : holder - data.parts.begin();
}

}  // namespace

void request_histories(TableRequest& request, std::span<const HistoryOptions> options) {
  for (const HistoryOptions& one : options) {
    if (!one.is_in_data_file()) continue;
    request.columns.push_back(
        {"history." + one.name, WantedColumn::Kind::with_gaps, true, one.column});
  }
}

std::vector<KnownHistory> read_histories(std::span<const HistoryOptions> options,
                                         const DataOptions& data, const Measurements& readings,
                                         const Comm& world, Log& log) {
  std::vector<KnownHistory> histories;
  for (const HistoryOptions& one : options) {
    histories.push_back({.name = one.name, .holds = one.holds, .origin = one.origin});
    if (!one.column) take_samples(one.times, one.values, histories.back());
  }
  world.on_root([&] {
    if (data.parts.empty()) return read_columns(options, data, readings, histories, log);
    for (std::size_t k = 0; k < options.size(); ++k) {
      const std::size_t part = part_with(options[k], data);
      read_columns(options.subspan(k, 1), data.parts[part], *readings.parts[part].table,
                   std::span(histories).subspan(k, 1), log);
    }
  });
  for (KnownHistory& history : histories) {
    for (Vector* member : {&history.times, &history.values, &history.left_limits})
      world.broadcast(*member);
  }
  return histories;
}

void require_range(const KnownHistory& history, double first, double last) {
  const double slack = rounding * std::max(std::abs(first), std::abs(last));
  const bool starts_late = history.times.front() > first + slack;
  if (!starts_late && history.times.back() >= last - slack) return;
  refuse("{} is known from t = {:.12g} to {:.12g}, but is needed from t = {:.12g} to {:.12g}. {}",
         history.origin, history.times.front(), history.times.back(), first, last,
         starts_late ? "Give it an earlier value, or begin later with data.start. A file of its "
                       "own must have the readings' clock."
                     : "Give it a later value, or end sooner: see output.times for forecasts, and "
                       "data.window to leave out readings.");
}

void add_contents(std::span<const KnownHistory> histories, Identity& identity) {
  for (const KnownHistory& history : histories) {
    const std::string key = "history." + history.name;
    identity.erase(key + ".file");
    identity[key] =
        fmt::format("#{:016x}", fingerprint(history.times, history.values, history.left_limits));
  }
}

void warn_of_early_change(const KnownHistory& history, Log& log) {
  for (std::size_t k = 0; k < history.times.size() && history.times[k] < 0; ++k) {
    if (history.values[k] == 0) continue;
    log.warn(fmt::format(
        "{} is {:g} at t = {:.6g}, before the model begins from model.initial at t = 0. If the "
        "experiment began earlier than its first reading, give that time as data.start.",
        history.origin, history.values[k], history.times[k]));
    return;
  }
}

}  // namespace eigenbayes::detail
