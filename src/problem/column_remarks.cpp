#include "problem/column_remarks.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/headings.hpp"

namespace eigenbayes::detail {
namespace {

/// Columns that users may mean as sigma, and as t.
constexpr std::array<std::string_view, 17> noise_names{
    "sd",  "s.d.",        "std", "stdev", "stddev", "stderr", "standard", "error", "errors",
    "err", "uncertainty", "unc", "noise", "sigma",  "sigmas", "sig",      "\u03C3"};
constexpr std::array<std::string_view, 11> time_names{"t",    "time",     "times",   "timestamp",
                                                      "date", "datetime", "elapsed", "seconds",
                                                      "sec",  "minutes",  "hours"};

/// The first ignored column whose name begins or ends with one of these words, as "value_sd" does.
std::optional<std::string> ignored_column(const Table& table,
                                          std::span<const std::string_view> words) {
  constexpr std::string_view breaks = " _-/";
  for (const std::string& name : table.other_columns) {
    for (const std::string& word :
         {name.substr(0, name.find_first_of(breaks)), name.substr(name.find_last_of(breaks) + 1)}) {
      if (std::ranges::count(words, word) > 0) return excerpt(name);
    }
  }
  return std::nullopt;
}

/// Speaks of a column that may be meant as `wanted`. Without the case's `key` it is an error.
void remark_on_ignored(const Table& table, const char* wanted,
                       std::span<const std::string_view> words, const char* meaning,
                       const char* key, bool has_key, Log& log) {
  const std::optional<std::string> name = ignored_column(table, words);
  if (!name || table[wanted].exists()) return;
  const std::string way_out = fmt::format(
      "Name it {0}, or give data.columns.{0} = \"{1}\", if it holds {2}", wanted, *name, meaning);
  if (!has_key) {
    refuse("{}:{}: the column \"{}\" is not read. {}, or else give {}.", table.file,
           table.header_line, *name, way_out, key);
  }
  log.warn(fmt::format("{}: the column \"{}\" is ignored, and {} serves for every row. {}.",
                       table.file, *name, key, way_out));
}

/// A bare T is as often a temperature as a time.
void question_capital_t(const Table& table, bool has_case_time, Log& log) {
  if (table["t"].heading != "T" || table.first_moment) return;
  const bool is_styled = table["x"].heading.find('X') != std::string::npos;
  constexpr std::string_view way_out =
      "Name it t if it holds the readings' times, and anything else if it does not.";
  if (has_case_time && !is_styled) {
    refuse("{}:{}: the column T could be a temperature, or a time that replaces model.time. {}",
           table.file, table.header_line, way_out);
  }
  if (has_case_time || !is_styled) {
    log.warn(fmt::format("{}: the column T is taken for the time, and not for a temperature. {}",
                         table.file, way_out));
  }
}

/// Any consistent units will do, but tables of materials are in seconds.
void question_time_unit(const Table& table, const DataOptions& data, Log& log) {
  const std::map<std::string, double> seconds_in{
      {"ms", 1e-3},  {"msec", 1e-3},  {"us", 1e-6},    {"\u00B5s", 1e-6}, {"\u03BCs", 1e-6},
      {"min", 60},   {"mins", 60},    {"minutes", 60}, {"h", 3600},       {"hr", 3600},
      {"hrs", 3600}, {"hours", 3600}, {"d", 86400},    {"days", 86400}};
  const std::string& heading = table["t"].heading;
  const auto is_letter = [](unsigned char c) { return c > 127 || std::isalpha(c) != 0; };
  std::string unit = lowercase(heading.substr(less_unit(heading).size()));
  std::erase_if(unit, std::not_fn(is_letter));
  if (data.time_scale || table.first_moment || !seconds_in.contains(unit)) return;
  const std::string way_out = fmt::format(
      "Give data.time_scale = {:g} if the model is in seconds, or 1 if it is in that unit too.",
      seconds_in.at(unit));
  constexpr std::array<std::string_view, 3> stamps{"timestamp", "datetime", "date"};
  if (const auto other = ignored_column(table, stamps); other && !data.columns.contains("t")) {
    refuse("{}:{}: the times could be \"{}\", or the seconds of \"{}\". {}", table.file,
           table.header_line, excerpt(heading), *other, way_out);
  }
  log.warn(fmt::format("{}: the times in \"{}\" are not converted. {}", table.file,
                       excerpt(heading), way_out));
}

}  // namespace

void remark_on_columns(const Table& table, const DataDefaults& defaults, Log& log) {
  const DataOptions& data = defaults.options;
  if (!data.is_wide()) {
    remark_on_ignored(table, "sigma", noise_names, "the noise's standard deviations", "data.sigma",
                      data.sigma || data.infer_sigma, log);
  }
  if (defaults.has_time) question_time_unit(table, data, log);
  if (!defaults.has_time || data.columns.contains("t")) return;
  remark_on_ignored(table, "t", time_names, "the readings' times", "model.time",
                    defaults.time.has_value(), log);
  question_capital_t(table, defaults.time.has_value(), log);
}

}  // namespace eigenbayes::detail
