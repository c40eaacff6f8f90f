#include "io/table_header.hpp"

#include <climits>
#include <tuple>
#include <utility>

namespace eigenbayes::detail {
namespace {

constexpr int most_lines_above_header = 1000;
/// The semicolon comes first, so that a single column may have decimal commas. Blanks are tried
/// only if these fail, since a title can contain the names as words.
constexpr std::string_view marks = ";\t,|";
constexpr std::string_view blank = " ";

Cells cells_of(std::string_view line, char separator) {
  Cells found;
  split_records(line, separator, 0, [&](const Cells& cells, int /*line*/) { found = cells; });
  return found;
}

TableHeader as_header(const Cells& cells, char separator, int line, std::string_view body,
                      const TableRequest& request) {
  TableHeader header{.headings = headings_of(cells, separator),
                     .separator = separator,
                     .line = line,
                     .body = body,
                     .body_line = line + 1};
  header.match = ColumnMatch(header.headings, request);
  return header;
}

/// Of lines that lack as much, the one with the most words is the likeliest header to quote.
auto merit(const TableHeader& header) {
  int words = 0;
  int filled = 0;
  for (const std::string& cell : header.headings) {
    filled += cell.empty() ? 0 : 1;
    words += read_number(cell).kind == SpelledNumber::Kind::invalid &&
                     cell.find_first_of("-0123456789") != 0
                 ? 1
                 : 0;
  }
  const ColumnMatch& match = header.match;
  return std::tuple(filled > 0, match.missing == 0, match.named, words, filled);
}

TableHeader find_by_names(std::string_view text, const TableRequest& request,
                          std::string_view separators) {
  const auto sought = std::ranges::count_if(request.columns, [](const WantedColumn& column) {
    return column.is_required || column.label;
  });
  TableHeader best{.match = ColumnMatch({}, request)};
  auto best_merit = merit(best);
  for (int line = 1; line <= most_lines_above_header && !text.empty(); ++line) {
    const std::string_view content = take_line(text);
    // The whole line "x,y" passes for x with a unit, so one cell counts only if nothing splits it.
    std::optional<TableHeader> unsplit;
    for (const char separator : separators) {
      TableHeader header = as_header(cells_of(content, separator), separator, line, text, request);
      if (header.match.named + header.match.numbered == sought) {
        if (header.headings.size() > 1) return header;
        if (!unsplit) unsplit = header;
      }
      if (const auto its_merit = merit(header); its_merit > best_merit) {
        best = std::move(header);
        best_merit = its_merit;
      }
    }
    if (unsplit) return std::move(*unsplit);
  }
  return best;
}

/// What a line has in the columns that go by number.
struct Likeness {
  Likeness(const Cells& cells, const TableRequest& request) {
    if (cells.empty() || (cells[0].starts_with('#') && !is_spreadsheet_error(cells[0]))) return;
    int leftmost = INT_MAX;
    for (const WantedColumn& column : request.columns) {
      using Kind = WantedColumn::Kind;
      if (!column.label || column.kind == Kind::text || column.kind == Kind::date) continue;
      const int number = column.label->number;
      if (number == 0 || number > std::ssize(cells)) {
        is_short = is_short || column.is_required;
        continue;
      }
      const std::string& cell = cells[number - 1];
      const SpelledNumber::Kind kind = read_number(cell).kind;
      const bool is_value = kind == SpelledNumber::Kind::number ||
                            (column.kind == Kind::time &&
                             TimestampReader({request.time_format.pattern, true}).add(cell, 0));
      values += is_value ? 1 : 0;
      words += !is_value && kind == SpelledNumber::Kind::invalid ? 1 : 0;
      if (number < leftmost) std::tie(leftmost, leads_with_value) = std::pair(number, is_value);
    }
  }

  /// It allows for a slip, which is then refused with its line and not skipped as a title.
  bool is_row() const { return !is_short && (leads_with_value || values > words); }

  int values = 0;
  int words = 0;
  bool leads_with_value = false;
  bool is_short = false;
};

/// The rows from `line` on, under the line before them that looks most like their header, if any.
TableHeader with_header_above(std::string_view text, int line, char separator,
                              const TableRequest& request) {
  TableHeader best{.separator = separator, .line = line, .exists = false};
  std::ptrdiff_t fewest_absent = std::ssize(request.columns);
  for (int above = 1; above < line; ++above) {
    TableHeader header =
        as_header(cells_of(take_line(text), separator), separator, above, {}, request);
    const std::vector<int>& positions = header.match.positions;
    const auto absent = std::ranges::count_if(positions, [&](int position) {
      return position == ColumnMatch::absent || header.headings[position].empty();
    });
    if (header.match.missing > 0 || absent >= fewest_absent) continue;
    fewest_absent = absent;
    best = std::move(header);
  }
  best.body = text;
  best.body_line = line;
  const std::size_t width = cells_of(take_line(text), separator).size();
  best.headings.resize(std::max(width, best.headings.size()));
  if (!best.exists) best.match = ColumnMatch(best.headings, request);
  return best;
}

std::optional<TableHeader> find_by_numbers(std::string_view whole, const TableRequest& request,
                                           std::string_view separators) {
  std::string_view text = whole;
  for (int line = 1; line <= most_lines_above_header && !text.empty(); ++line) {
    const std::string_view content = take_line(text);
    int most_values = 0;
    char best = 0;
    for (const char separator : separators) {
      const Cells cells = cells_of(content, separator);
      const Likeness likeness(cells, request);
      // Sensors may be named by their channels' numbers.
      TableHeader header = as_header(cells, separator, line, text, request);
      if (header.match.missing == 0 && header.match.named > 0 &&
          (!likeness.is_row() || likeness.words > 0 || header.match.numbered == 0))
        return header;
      if (likeness.is_row() && likeness.values > most_values)
        std::tie(most_values, best) = std::pair(likeness.values, separator);
    }
    if (best != 0) return with_header_above(whole, line, best, request);
  }
  return std::nullopt;
}

}  // namespace

Cells headings_of(const Cells& cells, char separator) {
  if (separator != ' ') return cells;
  Cells headings;
  for (const std::string& cell : cells) {
    if (!Heading(cell).name.empty()) {
      headings.push_back(cell);
    } else if (!headings.empty()) {
      headings.back() += ' ' + cell;
    }
  }
  return headings;
}

TableHeader find_header(std::string_view text, const TableRequest& request) {
  const bool goes_by_numbers = std::ranges::all_of(request.columns, [](const WantedColumn& column) {
    return !column.is_required || (column.label && column.label->number > 0);
  });
  if (goes_by_numbers) {
    // A line that has the optional columns too is less likely to be a title.
    TableRequest whole = request;
    for (WantedColumn& column : whole.columns) column.is_required = column.label.has_value();
    for (const TableRequest* tried : {&std::as_const(whole), &request}) {
      for (const std::string_view separators : {marks, blank}) {
        if (std::optional<TableHeader> header = find_by_numbers(text, *tried, separators))
          return std::move(*header);
      }
    }
  }
  TableHeader header = find_by_names(text, request, marks);
  if (header.match.missing == 0) return header;
  TableHeader spaced = find_by_names(text, request, blank);
  return spaced.match.missing < header.match.missing ? spaced : header;
}

}  // namespace eigenbayes::detail
