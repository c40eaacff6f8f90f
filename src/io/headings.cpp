#include "io/headings.hpp"

#include <fmt/ranges.h>

#include <climits>
#include <unordered_map>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

using Kind = WantedColumn::Kind;

constexpr std::array temperature_units{"k",     "c",      "f",       "degc",       "degf",  "deg c",
                                       "deg f", "kelvin", "celsius", "fahrenheit", "\u2103"};
constexpr std::array time_units{"s",       "sec", "secs", "seconds", "ms", "min",  "mins",
                                "minutes", "h",   "hr",   "hours",   "d",  "days", "utc"};
/// No name is longer, which bounds the search for where a unit begins.
constexpr std::size_t longest_name = 200;
constexpr std::size_t longest_known_unit = 12;
constexpr std::size_t longest_quote = 300;

/// The degree sign ends in this byte in both UTF-8 and Windows-1252.
bool is_temperature(const std::string& unit) {
  return unit.find('\xB0') != std::string::npos || std::ranges::count(temperature_units, unit) > 0;
}

bool is_whole_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Anything in brackets, or after a slash or a comma. After a blank or _, only a unit that is
/// known.
bool is_unit(std::string_view ending) {
  if (ending[0] == '(' || ending[0] == '[') return ending.ends_with(')') || ending.ends_with(']');
  if (ending[0] == '/' || ending[0] == ',') return true;
  if ((ending[0] != ' ' && ending[0] != '_') || ending.size() > longest_known_unit) return false;
  const std::string unit = lowercase(ending.substr(1));
  return unit.starts_with("\u00B0") || unit.starts_with('\xB0') ||
         std::ranges::count(temperature_units, unit) + std::ranges::count(time_units, unit) > 0;
}

/// The heading, and then whatever it could be without a unit, from the shortest.
std::vector<std::string_view> stems_of(std::string_view heading) {
  std::vector<std::string_view> stems{heading};
  // The mark of a comment, and the quote that keeps a spreadsheet from seeing a formula.
  if (heading.starts_with('#') || heading.starts_with('\''))
    stems.push_back(heading = trimmed(heading.substr(1)));
  for (std::size_t at = 1; at < std::min(heading.size(), longest_name); ++at) {
    if (is_unit(heading.substr(at))) stems.push_back(trimmed(heading.substr(0, at)));
  }
  return stems;
}

/// The positions that fit best, where a lower rank is a better fit.
struct Best {
  void offer(int position, int its_rank) {
    if (its_rank < rank) *this = {position, its_rank};
    is_repeated = is_repeated || (its_rank == rank && position != first);
  }

  int first = ColumnMatch::absent;
  int rank = INT_MAX;
  bool is_repeated = false;
};

class Finder {
 public:
  explicit Finder(const Cells& headings)
      : headings_(headings), names_(column_names(headings)), taken_(headings.size()) {
    for (int i = 0; i < std::ssize(headings); ++i) {
      for (const std::string_view stem : stems_of(headings[i]))
        stems_.emplace(lowercase(stem), Stem{i, stem});
      has_number_ = has_number_ || is_whole_number(names_[i]);
    }
  }

  bool goes_by_number(const ColumnLabel& label) const {
    return label.number > 0 && (label.heading.empty() || !has_number_);
  }

  /// The letters' case counts first, and then whether a unit had to be dropped.
  Best labelled(const ColumnLabel& label) const {
    Best best;
    if (goes_by_number(label)) {
      if (label.number <= std::ssize(headings_)) best.offer(label.number - 1, 0);
      return best;
    }
    for (auto [at, end] = stems_.equal_range(lowercase(label.heading)); at != end; ++at) {
      const auto& [position, text] = at->second;
      best.offer(position, (text == label.heading ? 0 : 2) + (text == headings_[position] ? 0 : 1));
    }
    return best;
  }

  /// With `shuns_capital_t`, a T is the time only for want of another.
  Best unlabelled(const WantedColumn& column, bool shuns_capital_t) const {
    Cells words{column.name};
    words.insert(words.end(), column.aliases.begin(), column.aliases.end());
    const int last_rank = 2 * static_cast<int>(words.size());
    Best best;
    for (int k = 0; k < std::ssize(words); ++k) {
      for (int i = 0; i < std::ssize(names_); ++i) {
        if (taken_[i] || names_[i] != words[k]) continue;
        best.offer(i, shuns_capital_t && Heading(headings_[i]).name == "T" ? last_rank : 2 * k);
      }
      if (column.only_bracketed_unit) continue;
      for (auto [at, end] = stems_.equal_range(words[k]); at != end; ++at) {
        const auto& [position, text] = at->second;
        const std::string& heading = headings_[position];
        const bool is_warm =
            text == "T" || names_[position] == "T" ||
            is_temperature(lowercase(heading.substr(heading.find_last_of("/_ ") + 1)));
        if (!taken_[position] && !(column.kind == Kind::time && is_warm))
          best.offer(position, 2 * k + 1);
      }
    }
    return best;
  }

  void take(int position) { taken_[position] = true; }

 private:
  struct Stem {
    int position;
    std::string_view text;
  };

  const Cells& headings_;
  Cells names_;
  std::vector<bool> taken_;
  std::unordered_multimap<std::string, Stem> stems_;
  bool has_number_ = false;
};

bool is_row_of_numbers(const Cells& cells) {
  return std::ranges::all_of(cells, [](const std::string& cell) {
    return read_number(cell).kind != SpelledNumber::Kind::invalid ||
           (cell.find_first_of("0123456789") == 0 && cell.find_first_of(":-/") < cell.size());
  });
}

}  // namespace

Heading::Heading(std::string_view cell) {
  if (cell.starts_with('#')) cell.remove_prefix(1);
  const std::size_t bracket = cell.find_first_of("([");
  if (bracket != std::string_view::npos && (cell.ends_with(')') || cell.ends_with(']'))) {
    unit = lowercase(trimmed(cell.substr(bracket + 1, cell.size() - bracket - 2)));
    cell = cell.substr(0, bracket);
  }
  name = trimmed(cell);
}

Cells column_names(const Cells& headings) {
  const bool has_small_t = std::ranges::any_of(
      headings, [](const std::string& cell) { return Heading(cell).name == "t"; });
  Cells names;
  for (const std::string& cell : headings) {
    const Heading heading(cell);
    names.push_back(lowercase(heading.name));
    if (names.back() == "t" &&
        (is_temperature(heading.unit) || (heading.name == "T" && has_small_t)))
      names.back() = "T";
  }
  return names;
}

std::string_view less_unit(std::string_view heading) {
  return std::ranges::min(stems_of(heading), {}, &std::string_view::size);
}

ColumnMatch::ColumnMatch(const Cells& headings, const TableRequest& request)
    : positions(request.columns.size(), absent) {
  Finder finder(headings);
  bool has_labels = false;
  // What the case names is not there for the usual names to take.
  for (const bool labelled : {true, false}) {
    for (int k = 0; k < std::ssize(positions); ++k) {
      const WantedColumn& column = request.columns[k];
      if (column.label.has_value() != labelled) continue;
      has_labels = has_labels || labelled;
      const Best best =
          labelled ? finder.labelled(*column.label) : finder.unlabelled(column, has_labels);
      positions[k] = best.first;
      if (best.first == absent) {
        missing += column.is_required ? 1 : 0;
        continue;
      }
      finder.take(best.first);
      if (best.is_repeated && (labelled || column.kind != Kind::date)) repeated = k;
      if (labelled || column.is_required)
        ++(labelled && finder.goes_by_number(*column.label) ? numbered : named);
    }
  }
}

void ColumnMatch::require(const Cells& headings, const TableRequest& request,
                          const std::string& place) const {
  if (missing == 0 && repeated == absent) return;
  if (missing == 0) {
    const WantedColumn& column = request.columns[repeated];
    refuse("{}: two columns are named {}. Rename or remove one{}.", place,
           excerpt(less_unit(headings[positions[repeated]])),
           column.label || request.advice ? ", or pick one by its number" : "");
  }
  const bool has_header = !is_row_of_numbers(headings);
  const std::string seen =
      fmt::format("{} \"{}\"", has_header ? "Its header is" : "It has no header, and begins with",
                  excerpt(fmt::to_string(fmt::join(headings, ", ")), longest_quote));
  Cells names;
  for (std::size_t k = 0; k < positions.size(); ++k) {
    const WantedColumn& column = request.columns[k];
    if (positions[k] != absent || !column.is_required) continue;
    names.push_back(column.name);
    if (!column.label) continue;
    const ColumnLabel& label = *column.label;
    refuse(
        "{}: the table has no column {} ({}). {}. Give one of its headings, or a number from 1 to "
        "{}.",
        place,
        label.heading.empty() ? std::to_string(label.number)
                              : fmt::format("\"{}\"", excerpt(label.heading)),
        label.origin, seen, headings.size());
  }
  Cells spare = has_header ? headings : Cells();
  for (const int position : positions) {
    if (has_header && position != absent) spare[position].clear();
  }
  std::erase(spare, "");
  refuse("{}: the table has no column{} {}. {}. {}", place, names.size() > 1 ? "s" : "",
         fmt::join(names, ", "), seen,
         request.advice ? request.advice(names, spare) : "Rename the columns, or add a header.");
}

}  // namespace eigenbayes::detail
