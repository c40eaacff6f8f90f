#include "io/table.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int most_lines_above_header = 1000;
constexpr std::uintmax_t most_bytes = 4'000'000'000;

constexpr std::array temperature_units{"k",     "c",      "f",       "degc",       "degf",  "deg c",
                                       "deg f", "kelvin", "celsius", "fahrenheit", "\u2103"};
/// How spreadsheets label a row that is worked out from the others.
constexpr std::array summary_labels{"total", "totals",  "grand total", "subtotal", "sum",
                                    "mean",  "average", "avg",         "median"};

/// "# Value (K)" has the name "Value" and the unit "k".
struct Heading {
  explicit Heading(std::string_view cell) {
    if (cell.starts_with('#')) cell.remove_prefix(1);
    const std::size_t bracket = cell.find_first_of("([");
    if (bracket != std::string_view::npos && (cell.ends_with(')') || cell.ends_with(']'))) {
      unit = lowercase(trimmed(cell.substr(bracket + 1, cell.size() - bracket - 2)));
      cell = cell.substr(0, bracket);
    }
    name = trimmed(cell);
  }

  /// The degree sign ends in this byte in both UTF-8 and Windows-1252.
  bool is_temperature() const {
    return unit.find('\xB0') != std::string::npos ||
           std::ranges::count(temperature_units, unit) > 0;
  }

  std::string name;
  std::string unit;
};

/// In lower case, except that a temperature keeps the name T, which is then not the time t.
Cells column_names(const Cells& cells) {
  const bool has_small_t =
      std::ranges::any_of(cells, [](const std::string& cell) { return Heading(cell).name == "t"; });
  Cells names;
  for (const std::string& cell : cells) {
    const Heading heading(cell);
    names.push_back(lowercase(heading.name));
    if (names.back() == "t" && (heading.is_temperature() || (heading.name == "T" && has_small_t)))
      names.back() = "T";
  }
  return names;
}

/// Where blanks separate the cells, a unit is a cell of its own, and so is a leading #.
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

bool is_summary_label(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::count(summary_labels, lowercase(cell)) > 0;
}

bool is_blank(const Cells& cells) {
  return std::all_of(cells.begin(), cells.end(),
                     [](const std::string& cell) { return cell.empty(); });
}

struct Header {
  Cells headings;
  Cells names;
  char separator = ',';
  int line = 0;
  int matches = 0;  ///< how many required columns it has
  std::string_view body;
};

/// The first line that names every required column, or else the one that comes closest.
Header find_header(std::string_view text, const TableRequest& request,
                   std::string_view separators) {
  Header best;
  for (int line = 1; line <= most_lines_above_header && !text.empty(); ++line) {
    const std::string_view content = take_line(text);
    for (const char separator : separators) {
      split_records(content, separator, line, [&](const Cells& cells, int /*line*/) {
        const Cells headings = headings_of(cells, separator);
        Header candidate{headings, column_names(headings), separator, line, 0, text};
        for (const std::string& name : request.required) {
          candidate.matches +=
              std::count(candidate.names.begin(), candidate.names.end(), name) > 0 ? 1 : 0;
        }
        const bool first_with_content = best.line == 0 && !is_blank(cells);
        if (candidate.matches > best.matches || first_with_content) best = candidate;
      });
    }
    if (best.matches == std::ssize(request.required)) break;
  }
  return best;
}

class RowReader {
 public:
  RowReader(std::string file, Header header, const TableRequest& request)
      : file_(std::move(file)), header_(std::move(header)) {
    for (int i = 0; i < std::ssize(header_.names); ++i) {
      const std::string& name = header_.names[i];
      const auto lists = [&](const Cells& names) {
        return std::count(names.begin(), names.end(), name) > 0;
      };
      if (!lists(request.required) && !lists(request.optional)) {
        table_.other_columns.push_back(name);
        labels_.push_back(i);
        continue;
      }
      if (table_.columns.contains(name)) {
        refuse("{}:{}: two columns are named {}. Rename or remove one.", file_, header_.line, name);
      }
      table_.headings[name] = header_.headings[i];
      wanted_.push_back({i, &table_.columns[name], name == request.may_be_missing});
    }
    numbers_.resize(wanted_.size());
    table_.header_line = header_.line;
  }

  void add(const Cells& cells, int line) {
    if (is_blank(cells) || is_comment(cells) || cells[0].starts_with("```")) return;
    if (cells.size() > header_.names.size() &&
        !is_blank({cells.begin() + std::ssize(header_.names), cells.end()})) {
      refuse(
          "{}:{}: the row has {} cells but the header has {}. If its numbers have decimal "
          "commas, separate the columns with semicolons.",
          file_, line, cells.size(), header_.names.size());
    }
    if (header_.separator == ' ' && cells.size() < header_.names.size()) {
      refuse(
          "{}:{}: the row has too few cells, and blanks do not show which is missing. Write NA "
          "in its place.",
          file_, line);
    }
    int words = 0;
    bool has_reading = true;
    for (std::size_t k = 0; k < wanted_.size(); ++k) {
      numbers_[k] = read_number(cell(cells, k));
      words += numbers_[k].kind == Kind::invalid && !has_digit(cell(cells, k)) ? 1 : 0;
      has_reading =
          has_reading && !(wanted_[k].may_be_missing && numbers_[k].kind == Kind::missing);
    }
    if (std::exchange(first_row_, false) && (has_reading || words > 0) && is_units(cells)) return;
    if (words > 0 && column_names(headings_of(cells, header_.separator)) == header_.names) return;
    if (has_reading) refuse_summary(cells, line);
    for (std::size_t k = 0; k < wanted_.size(); ++k) accept(k, cell(cells, k), line, has_reading);
    (has_reading ? table_.lines : table_.left_out).push_back(line);
    if (table_.lines.size() > most_table_rows) {
      refuse("{}: it has more than {} rows, which is the limit. Average the readings first.", file_,
             most_table_rows);
    }
  }

  Table finish() && {
    // "1,234" is a decimal if other cells prove the comma to be one, or semicolons suggest it.
    const bool comma_is_decimal =
        !point_.is_decimal && (comma_.is_decimal || header_.separator == ';');
    if (comma_.ambiguous_cell && !comma_is_decimal) refuse_ambiguous(*comma_.ambiguous_cell);
    if (point_.ambiguous_cell && comma_.is_decimal) refuse_ambiguous(*point_.ambiguous_cell);
    if (table_.lines.empty()) {
      refuse("{}: there is no complete row of numbers below the header on line {}.", file_,
             header_.line);
    }
    return std::move(table_);
  }

 private:
  using Kind = SpelledNumber::Kind;
  struct Wanted {
    int position;
    Vector* values;
    bool may_be_missing;
  };
  struct Mark {
    bool is_decimal = false;  ///< a cell can only mean it as a decimal
    std::optional<std::pair<int, std::string>> ambiguous_cell;  ///< the first cell that might not
  };

  static bool has_digit(std::string_view text) {
    return text.find_first_of("0123456789") < text.size();
  }

  std::string_view cell(const Cells& cells, std::size_t k) const {
    return wanted_[k].position < std::ssize(cells) ? std::string_view(cells[wanted_[k].position])
                                                   : "";
  }

  /// A comment, unless the # begins a label or a spreadsheet's error in a row of data.
  bool is_comment(const Cells& cells) const {
    const bool full_row = std::ssize(cells) > wanted_.back().position;
    const bool spreadsheet_error = cells[0].ends_with('!') || cells[0] == "#N/A";
    return cells[0].starts_with('#') &&
           !(full_row && (wanted_[0].position > 0 || spreadsheet_error));
  }

  /// In a table of one column, only brackets tell a unit from a slip.
  bool is_units(const Cells& cells) const {
    for (std::size_t k = 0; k < wanted_.size(); ++k) {
      const std::string_view text = cell(cells, k);
      const bool is_bracketed =
          text.find_first_of("([") == 0 && read_number(Heading(text).unit).kind != Kind::number;
      if (!is_bracketed && (has_digit(text) || wanted_.size() == 1)) return false;
    }
    return true;
  }

  /// A mean would pass for a reading. A column that begins with such a label is one of kinds.
  void refuse_summary(const Cells& cells, int line) {
    const auto is_summary = [&](int k) {
      return k < std::ssize(cells) && is_summary_label(cells[k]);
    };
    if (table_.lines.empty()) std::erase_if(labels_, is_summary);
    if (const auto found = std::ranges::find_if(labels_, is_summary); found != labels_.end()) {
      refuse(
          "{}:{}: the row is labelled \"{}\", as if it summed up the others. Remove it, or give it "
          "another label.",
          file_, line, excerpt(cells[*found]));
    }
  }

  void accept(std::size_t k, std::string_view text, int line, bool keep) {
    const SpelledNumber& number = numbers_[k];
    const std::string& name = header_.names[wanted_[k].position];
    if (number.kind == Kind::invalid) {
      refuse(
          "{}:{}: {} = \"{}\" is not a number. Correct the cell{}.", file_, line, name,
          excerpt(text),
          wanted_[k].may_be_missing ? ", or empty it to leave the row out" : " or remove the row");
    }
    if (!keep) return;
    if (number.kind == Kind::missing) {
      refuse("{}:{}: the row has no {}. Fill it in or remove the row.", file_, line, name);
    }
    if (number.decimal_mark != 0) {
      Mark& mark = number.decimal_mark == ',' ? comma_ : point_;
      mark.is_decimal = mark.is_decimal || !number.ambiguous;
      if (number.ambiguous && !mark.ambiguous_cell) mark.ambiguous_cell.emplace(line, text);
    }
    wanted_[k].values->push_back(number.value);
  }

  [[noreturn]] void refuse_ambiguous(const std::pair<int, std::string>& ambiguous_cell) const {
    refuse(
        "{}:{}: \"{}\" could be a decimal or have a thousands separator. Save the table with "
        "one kind of decimal mark and no thousands separators.",
        file_, ambiguous_cell.first, ambiguous_cell.second);
  }

  std::string file_;
  Header header_;
  Table table_;
  std::vector<Wanted> wanted_;
  std::vector<int> labels_;  ///< the positions of the other columns
  std::vector<SpelledNumber> numbers_;
  bool first_row_ = true;
  Mark comma_;
  Mark point_;
};

}  // namespace

Table read_table(const std::filesystem::path& file, const TableRequest& request) {
  const std::string content = read_file(file, most_bytes);
  std::string_view text = content;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);  // the byte-order mark

  // The semicolon comes first, so that a single column may have decimal commas. Blanks come last,
  // since a title can contain the names as words.
  Header header = find_header(text, request, ";\t,|");
  if (header.matches < std::ssize(request.required)) {
    Header spaced = find_header(text, request, " ");
    if (spaced.matches > header.matches) header = std::move(spaced);
  }
  const bool has_header = header.matches == std::ssize(request.required);
  constexpr std::size_t bytes_inspected = 4096;  // binary files and UTF-16 show a zero early
  if (text.find('\0') < (has_header ? text.size() - header.body.size() : bytes_inspected))
    refuse("{}: this is a workbook or UTF-16 text. Save it as CSV in UTF-8.", file.string());
  if (header.line == 0) {
    refuse("{}: the file is empty. It needs a header with the columns {}, and rows of numbers.",
           file.string(), fmt::join(request.required, ", "));
  }
  if (!has_header) {
    refuse(
        "{}:{}: the table needs a header with the columns {}, but this line has \"{}\". Rename "
        "the columns, or add the header.",
        file.string(), header.line, fmt::join(request.required, ", "),
        excerpt(fmt::to_string(fmt::join(header.headings, ", ")), 120));
  }
  RowReader rows(file.string(), header, request);
  const int open_quote =
      split_records(header.body, header.separator, header.line + 1,
                    [&](const Cells& cells, int line) { rows.add(cells, line); });
  if (open_quote > 0) {
    refuse("{}:{}: a quotation mark opens here and never closes.", file.string(), open_quote);
  }
  return std::move(rows).finish();
}

void write_table(const std::filesystem::path& file, const Columns& columns,
                 const std::string& heading, const std::vector<std::string>& labels) {
  std::string text = heading.empty() ? "" : csv_text(heading) + ',';
  for (const auto& [name, values] : columns) text += csv_text(name) + ',';
  text.back() = '\n';
  for (std::size_t row = 0; row < columns[0].second.size(); ++row) {
    if (!heading.empty()) text += csv_text(labels[row]) + ',';
    for (const auto& [name, values] : columns) {
      if (!std::isnan(values[row])) fmt::format_to(std::back_inserter(text), "{}", values[row]);
      text += ',';
    }
    text.back() = '\n';
  }
  write_file(file, text);
}

}  // namespace eigenbayes::detail
