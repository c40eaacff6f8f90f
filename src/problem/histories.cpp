#include "problem/histories.hpp"

#include <numeric>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

/// Times that differ by less than this share differ by rounding.
constexpr double rounding = 1e-12;

/// Of several values at one time, the history arrives at the first and goes on from the last.
void take_samples(const Vector& times, const Vector& values, KnownHistory& history) {
  std::vector<int> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(times))
    std::ranges::stable_sort(order, {}, [&](int row) { return times[row]; });
  for (const int row : order) {
    if (std::isnan(values[row])) continue;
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

}  // namespace

std::vector<KnownHistory> read_histories(std::span<const HistoryOptions> options,
                                         const DataOptions& data, const Measurements& /*readings*/,
                                         const Comm& world, Log& /*log*/) {
  std::vector<KnownHistory> histories;
  for (const HistoryOptions& one : options) {
    KnownHistory& history = histories.emplace_back(
        KnownHistory{.name = one.name, .holds = one.holds, .origin = one.origin});
    world.on_root([&] {
      if (!one.column) return take_samples(one.times, one.values, history);
      const std::string name = lowercase(*one.column);
      const Table table =
          (one.table ? one.table : data.table).value().read({{"t", name}, {}, name});
      take_samples(table.columns.at("t"), table.columns.at(name), history);
    });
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
         starts_late ? "Give it an earlier value, or begin later with data.start."
                     : "Give it a later value, or end sooner: data.window leaves out readings.");
}

void add_contents(std::span<const KnownHistory> histories, Identity& identity) {
  for (const KnownHistory& history : histories) {
    const std::string key = "history." + history.name;
    identity.erase(key + ".file");
    identity[key] =
        fmt::format("#{:016x}", fingerprint(history.times, history.values, history.left_limits));
  }
}

}  // namespace eigenbayes::detail
