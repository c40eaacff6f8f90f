#include "config/history_section.hpp"

#include <fmt/format.h>

#include "config/data_section.hpp"

namespace eigenbayes::detail {
namespace {

enum class Between { linear, hold };

void read_samples(Section& entry, HistoryOptions& options) {
  options.times =
      entry.require("times", "Give times and values, or the column of a table that has them.")
          .numbers("times");
  options.values = entry.require("values", "Give one for each time.").numbers("values");
  const Vector& times = options.times;
  if (options.values.size() != times.size()) {
    entry.reject("values", fmt::format("has {} numbers, and times has {}. Give one for each time.",
                                       options.values.size(), times.size()));
  }
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (times[i] < times[i - 1]) {
      entry.reject("times", fmt::format("goes back from {} to {}. List the times in order.",
                                        times[i - 1], times[i]));
    }
    if (i > 1 && times[i] == times[i - 2]) {
      entry.reject("times", fmt::format("has {} three times. A jump takes two: one for the value "
                                        "before it, and one for the value after.",
                                        times[i]));
    }
  }
  if (times.front() == times.back())
    entry.reject("times", "spans no time. Give the first and the last time at least.");
}

HistoryOptions read_history(Section& histories, const std::string& name) {
  if (name == "t" || !Expression::is_free_name(name)) {
    histories.reject(name,
                     "has a name that an expression cannot use. Choose one of letters, digits and "
                     "_ that begins with no digit, and is not x, y, z, t, pi, e or a function.");
  }
  Section entry = histories.child(
      name, {"column", "file", "times", "values", "between", "time_column", "time_format"});
  HistoryOptions options{.name = name, .origin = entry.origin()};
  options.holds = entry.choice_or("between", {"linear", "hold"}, Between::linear) == Between::hold;
  entry.exclude("column", "times");
  entry.exclude("column", "values");
  if (entry.has("column") || (entry.has("file") && !entry.has("times"))) {
    options.column =
        read_label(entry.require("column", "Say which column holds the history."), "column");
    options.table = entry.table("file");
    if (options.table) {
      options.time_column = read_label(entry, "time_column");
      options.time_format = read_time_format(entry);
    }
    entry.finish("to a column of data.file, whose times [data] describes");
  } else {
    read_samples(entry, options);
    entry.finish("to typed times and values");
  }
  return options;
}

}  // namespace

std::vector<HistoryOptions> read_history_options(Section& root) {
  std::vector<HistoryOptions> all;
  if (!root.has("history")) return all;
  Section histories = root.child("history", {});
  for (const std::string& name : histories.keys()) all.push_back(read_history(histories, name));
  return all;
}

}  // namespace eigenbayes::detail
