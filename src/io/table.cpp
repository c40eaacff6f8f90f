#include "io/table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "io/table_header.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::uintmax_t most_bytes = 4'000'000'000;
/// Loggers put units, and how each channel was sampled, under the header.
constexpr int most_rows_of_units = 3;

/// How spreadsheets label a row that is worked out from the others.
constexpr std::array summary_labels{"total", "totals",  "grand total", "subtotal", "sum",
                                    "mean",  "average", "avg",         "median"};

bool is_summary_label(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::count(summary_labels, lowercase(cell)) > 0;
}

bool is_blank(std::span<const std::string> cells) {
  return std::ranges::all_of(cells, &std::string::empty);
}

bool has_digit(std::string_view text) { return text.find_first_of("0123456789") < text.size(); }

/// What instruments that speak SCPI write for an open or overloaded input: 9.9E37, or 9.91E37.
bool is_overload(double value) { return std::abs(value) == 9.9e37 || std::abs(value) == 9.91e37; }

/// Such as -999, 9999 and 99999.9, which other loggers write.
bool is_all_nines(double value) {
  constexpr double shortest = 999;
  const double size = std::abs(value);
  if (!(size >= shortest) || std::floor(size) != std::pow(10, std::round(std::log10(size))) - 1)
    return false;
  return fmt::format("{}", size).find_first_not_of("9.") == std::string::npos;
}

std::string_view cell_at(const Cells& cells, int position) {
  return position >= 0 && position < std::ssize(cells) ? std::string_view(cells[position]) : "";
}

/// Builds a Table from the rows under its header. It skips comments, rows of units and repeated
/// headers. Decimal marks and the form of timestamps are settled at the end, from all the rows.
class RowReader {
 public:
  RowReader(const std::string& file, const TableHeader& header, const TableRequest& request)
      : header_(header),
        request_(request),
        names_(column_names(header.headings)),
        table_{.file = file, .header_line = header.exists ? header.line : 0},
        timestamps_(request.time_format) {
    std::vector<bool> is_read(names_.size());
    for (std::size_t k = 0; k < request.columns.size(); ++k) {
      const int position = header.match.positions[k];
      const Kind kind = request.columns[k].kind;
      table_.columns.push_back(
          {request.columns[k].name, position, std::string(cell_at(header.headings, position))});
      if (position < 0) continue;
      is_read[position] = true;
      if (kind == Kind::date) {
        date_position_ = position;
        continue;
      }
      if (kind == Kind::time) time_position_ = position;
      has_readings_ = has_readings_ || kind == Kind::reading;
      wanted_.push_back({position, kind, k});
    }
    std::ranges::stable_sort(wanted_, {}, &Wanted::position);
    for (int i = 0; i < std::ssize(names_); ++i) {
      if (is_read[i]) continue;
      table_.other_columns.push_back(names_[i]);
      unread_.push_back(i);
    }
    for (const std::string& mark : request.gap_marks) {
      const SpelledNumber number = read_number(mark);
      if (number.kind == Spelled::number) gap_numbers_.push_back(number.value);
      gap_words_.push_back(lowercase(mark));
    }
  }

  void add(const Cells& cells, int line) {
    if (is_blank(cells) || is_comment(cells) || cells[0].starts_with("```")) return;
    // Where blanks separate the cells, they also cut a timestamp in two.
    if (const int next = time_position_ + 1; header_.separator == ' ' && next > 0 &&
                                             cells.size() > names_.size() &&
                                             is_clock_time(cells[next])) {
      Cells joined = cells;
      joined[time_position_].append(1, ' ').append(cells[next]);
      joined.erase(joined.begin() + next);
      return add_row(joined, line);
    }
    add_row(cells, line);
  }

  Table finish() && {
    // "1,234" is a decimal if other cells prove the comma to be one, or semicolons suggest it.
    const bool comma_is_decimal = !point_.is_decimal && (comma_.is_decimal || others_have_commas_ ||
                                                         header_.separator == ';');
    if (comma_.ambiguous_cell && !comma_is_decimal) refuse_ambiguous(*comma_.ambiguous_cell);
    if (point_.ambiguous_cell && comma_.is_decimal) refuse_ambiguous(*point_.ambiguous_cell);
    if (table_.lines.empty()) {
      refuse("{}: there is no complete row of numbers below the header on line {}.", table_.file,
             header_.line);
    }
    if (!timestamps_.is_empty()) take_timestamps();
    for (const Wanted& wanted : wanted_) {
      if (wanted.may_have_gaps()) refuse_wild_nines(table_.columns[wanted.index]);
    }
    return std::move(table_);
  }

 private:
  using Kind = WantedColumn::Kind;
  using Spelled = SpelledNumber::Kind;
  struct Wanted {
    int position;
    Kind kind;
    std::size_t index;     ///< in the request
    SpelledNumber number;  ///< in the present row

    bool may_have_gaps() const { return kind == Kind::reading || kind == Kind::with_gaps; }
  };
  struct Mark {
    bool is_decimal = false;  ///< a cell can only mean it as a decimal
    std::optional<std::pair<int, std::string>> ambiguous_cell;  ///< the first cell that might not
  };

  void add_row(const Cells& cells, int line) {
    check_width(cells, line);
    int words = 0;
    bool has_reading = !has_readings_;
    for (Wanted& column : wanted_) {
      const std::string_view text = cell_at(cells, column.position);
      column.number = read_number(text);
      if (column.may_have_gaps() && is_gap_mark(text, column.number))
        column.number = {.kind = Spelled::missing};
      if (column.kind == Kind::text) continue;
      words += column.number.kind == Spelled::invalid && !has_digit(text) ? 1 : 0;
      has_reading =
          has_reading || (column.kind == Kind::reading && column.number.kind != Spelled::missing);
    }
    if (table_.lines.empty() && (has_reading || words > 0) && is_units(cells)) {
      ++rows_of_units_;
      return;
    }
    if (words > 0 && column_names(headings_of(cells, header_.separator)) == names_) return;
    if (has_reading) refuse_summary(cells, line);
    for (const Wanted& column : wanted_) accept(column, cells, line, has_reading);
    if (comma_.ambiguous_cell && !comma_.is_decimal && !others_have_commas_) {
      others_have_commas_ = std::ranges::any_of(unread_, [&](int position) {
        const SpelledNumber other = read_number(cell_at(cells, position));
        return other.kind == Spelled::number && other.decimal_mark == ',' && !other.ambiguous;
      });
    }
    table_.lines.push_back(line);
    if (table_.lines.size() > most_table_rows) {
      refuse("{}: it has more than {} rows, which is the limit. Average the readings first.",
             table_.file, most_table_rows);
    }
  }

  void check_width(const Cells& cells, int line) const {
    if (cells.size() > names_.size() && !is_blank(std::span(cells).subspan(names_.size()))) {
      refuse(
          "{}:{}: the row has {} cells but the {} has {}. If its numbers have decimal commas, "
          "separate the columns with semicolons.",
          table_.file, line, cells.size(), header_.exists ? "header" : "first row", names_.size());
    }
    if (header_.separator == ' ' && cells.size() < names_.size()) {
      refuse(
          "{}:{}: the row has too few cells, and blanks do not show which is missing. Write NA "
          "in its place.",
          table_.file, line);
    }
  }

  /// A column of one value and its nines may be a heater of 999 W, unless they are negative.
  void refuse_wild_nines(const Table::Column& column) const {
    constexpr double far = 10;  // times the range of the others
    double least = INFINITY;
    double most = -least;
    for (const double value : column.values) {
      if (is_all_nines(value)) continue;
      least = std::fmin(least, value);
      most = std::fmax(most, value);
    }
    for (std::size_t row = 0; row < column.values.size() && least <= most; ++row) {
      const double value = column.values[row];
      if (!(std::max(least - value, value - most) > far * (most - least)) ||
          (least == most && value > 0))
        continue;
      refuse(
          "{0}:{1}: {2} = {3} looks like a logger's mark for a gap. Give data.missing = [{3}], or "
          "change its last digit if it is real.",
          table_.file, table_.lines[row], excerpt(column.name), value);
    }
  }

  bool is_gap_mark(std::string_view text, const SpelledNumber& number) const {
    return number.kind == Spelled::number
               ? is_overload(number.value) || std::ranges::count(gap_numbers_, number.value) > 0
               : std::ranges::count(gap_words_, lowercase(text)) > 0;
  }

  /// A comment, unless the # begins a label or a spreadsheet's error in a row of data.
  bool is_comment(const Cells& cells) const {
    const bool full_row = std::ssize(cells) > wanted_.back().position;
    const bool begins_with_label = wanted_[0].position > 0 || wanted_[0].kind == Kind::text;
    return cells[0].starts_with('#') &&
           !(full_row && (begins_with_label || is_spreadsheet_error(cells[0])));
  }

  /// In a table of one column, only brackets tell a unit from a slip. Where the time is no time, a
  /// unit may have a digit, as W/m2 does.
  bool is_units(const Cells& cells) const {
    const bool lacks_time = time_position_ >= 0 && !has_digit(cell_at(cells, time_position_));
    if (rows_of_units_ >= (lacks_time ? most_rows_of_units : 1)) return false;
    return std::ranges::all_of(wanted_, [&](const Wanted& column) {
      const std::string_view text = cell_at(cells, column.position);
      if (text.find_first_of("([") == 0)
        return read_number(Heading(text).unit).kind != Spelled::number;
      if (column.kind == Kind::text) return column.number.kind == Spelled::missing;
      if (lacks_time && text.find_first_of("+-.0123456789") != 0) return true;
      return !has_digit(text) && wanted_.size() > 1;
    });
  }

  /// A mean would pass for a reading. A column that begins with such a label is one of kinds.
  void refuse_summary(const Cells& cells, int line) {
    const auto is_summary = [&](int k) { return is_summary_label(cell_at(cells, k)); };
    if (std::exchange(is_first_reading_, false)) std::erase_if(unread_, is_summary);
    if (const auto found = std::ranges::find_if(unread_, is_summary); found != unread_.end()) {
      refuse(
          "{}:{}: the row is labelled \"{}\", as if it summed up the others. Remove it, or give it "
          "another label.",
          table_.file, line, excerpt(cells[*found]));
    }
  }

  void accept(const Wanted& wanted, const Cells& cells, int line, bool has_reading) {
    Table::Column& column = table_.columns[wanted.index];
    const SpelledNumber& number = wanted.number;
    const std::string_view text = cell_at(cells, wanted.position);
    const bool is_gap = wanted.kind == Kind::text ? text.empty() : number.kind == Spelled::missing;
    if (is_gap && has_reading && !wanted.may_have_gaps()) {
      refuse("{}:{}: the row has no {}. Fill it in or remove the row.", table_.file, line,
             column.name);
    }
    if (wanted.kind == Kind::text) {
      column.texts.emplace_back(text);
    } else if (is_gap) {
      column.values.push_back(NAN);
    } else if (wanted.kind == Kind::time && is_timestamp(number, text)) {
      accept_timestamp(column, cells, line);
    } else if (number.kind == Spelled::number) {
      if (has_reading || wanted.may_have_gaps()) note_mark(number, text, line);
      has_numeric_time_ = has_numeric_time_ || wanted.kind == Kind::time;
      column.values.push_back(number.value);
    } else {
      refuse("{}:{}: {} = \"{}\" is not a number. Correct the cell{}.", table_.file, line,
             excerpt(column.name), excerpt(text),
             wanted.may_have_gaps() ? ", or mark a gap by emptying it or with data.missing"
                                    : " or remove the row");
    }
  }

  /// The first time decides for the whole column.
  bool is_timestamp(const SpelledNumber& number, std::string_view text) const {
    if (has_numeric_time_ || !timestamps_.is_empty()) return !has_numeric_time_;
    const TimeFormat& format = request_.time_format;
    if (number.kind != Spelled::number) return true;
    return !format.pattern.empty() &&
           (!format.is_hint || (format.has_date() && TimestampReader(format).add(text, 0)));
  }

  /// The date may be in a column of its own, or the time of day in the next one.
  std::string whole_timestamp(const Cells& cells) const {
    const TimeFormat& format = request_.time_format;
    const std::string& text = cells[time_position_];
    if (!format.pattern.empty() && !format.has_date()) return text;
    if (date_position_ >= 0 && is_clock_time(text))
      return fmt::format("{} {}", cell_at(cells, date_position_), text);
    const std::string_view next = cell_at(cells, time_position_ + 1);
    const bool is_split = is_clock_time(next) && text.find(':') == std::string::npos;
    return is_split ? fmt::format("{} {}", text, next) : text;
  }

  void accept_timestamp(Table::Column& column, const Cells& cells, int line) {
    const TimeFormat& format = request_.time_format;
    std::string text = whole_timestamp(cells);
    if (!timestamps_.add(text, line)) {
      const std::string start =
          fmt::format("{}:{}: the time \"{}\"", table_.file, line, excerpt(text));
      if (!timestamps_.is_empty()) {
        refuse(
            "{} is not a valid one of the form \"{}\" that the rows above have. Correct it or "
            "remove the row.",
            start, excerpt(first_timestamp_));
      }
      if (!format.pattern.empty() && !format.is_hint) {
        refuse("{} does not fit {} = \"{}\". Correct one of them; a date needs its year.", start,
               format.key, excerpt(format.pattern));
      }
      refuse(
          "{} is not a number, nor a date or a time of a usual form. Correct it, or give its form "
          "as in {} = \"%d/%m/%Y %H:%M:%S\".",
          start, format.key);
    }
    if (first_timestamp_.empty()) first_timestamp_ = text;
    if (request_.keeps_timestamps) {
      column.texts.resize(column.values.size());
      column.texts.push_back(std::move(text));
    }
    column.values.push_back(0);
  }

  void take_timestamps() {
    if (const auto doubt = timestamps_.doubt()) {
      const auto& [line, cell, patterns, moments] = *doubt;
      refuse(
          "{}:{}: \"{}\" could be {} or {}. Give {} = \"{}\" for the first, or \"{}\" for the "
          "second.",
          table_.file, line, excerpt(cell), moments[0].text(), moments[1].text(),
          request_.time_format.key, patterns[0], patterns[1]);
    }
    table_.first_moment = timestamps_.first();
    table_.time_pattern = timestamps_.pattern();
    auto seconds = timestamps_.seconds().begin();
    const std::size_t index = std::ranges::find(wanted_, Kind::time, &Wanted::kind)->index;
    for (double& value : table_.columns[index].values) {
      if (!std::isnan(value)) value = *seconds++;
    }
  }

  void note_mark(const SpelledNumber& number, std::string_view text, int line) {
    if (number.decimal_mark == 0) return;
    Mark& mark = number.decimal_mark == ',' ? comma_ : point_;
    mark.is_decimal = mark.is_decimal || !number.ambiguous;
    if (number.ambiguous && !mark.ambiguous_cell) mark.ambiguous_cell.emplace(line, text);
  }

  [[noreturn]] void refuse_ambiguous(const std::pair<int, std::string>& ambiguous_cell) const {
    refuse(
        "{}:{}: \"{}\" could be a decimal or have a thousands separator. Save the table with "
        "one kind of decimal mark and no thousands separators.",
        table_.file, ambiguous_cell.first, ambiguous_cell.second);
  }

  const TableHeader& header_;
  const TableRequest& request_;
  Cells names_;
  Table table_;
  std::vector<Wanted> wanted_;  ///< from the left, and without the date
  std::vector<int> unread_;     ///< the positions of the other columns
  Vector gap_numbers_;
  Cells gap_words_;
  int time_position_ = -1;
  int date_position_ = -1;
  TimestampReader timestamps_;
  std::string first_timestamp_;
  bool has_numeric_time_ = false;
  bool has_readings_ = false;
  bool is_first_reading_ = true;
  int rows_of_units_ = 0;
  bool others_have_commas_ = false;  ///< as decimal marks, in columns that are not read
  Mark comma_;
  Mark point_;
};

}  // namespace

const Table::Column& Table::operator[](std::string_view name) const {
  static const Column absent;
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? absent : *found;
}

Table read_table(const std::filesystem::path& file, const TableRequest& request) {
  return parse_table(to_utf8(read_file(file, most_bytes)), file.string(), request, false);
}

Table parse_table(std::string_view text, const std::string& name, const TableRequest& request,
                  bool counts_rows) {
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // DOS's end of a file
  const TableHeader header = find_header(text, request);
  constexpr std::size_t bytes_inspected = 4096;  // binary files show a zero early
  if (text.find('\0') <
      (header.match.missing == 0 ? text.size() - header.body.size() : bytes_inspected)) {
    refuse("{}: this is a workbook, or UTF-16 without a byte-order mark. Save it as CSV in UTF-8.",
           name);
  }
  if (header.line == 0)
    refuse("{}: the file is empty. It needs a header, and rows of numbers.", name);
  header.match.require(header.headings, request,
                       counts_rows ? name : fmt::format("{}:{}", name, header.line));
  RowReader rows(name, header, request);
  const int open_quote =
      split_records(header.body, header.separator, counts_rows ? 1 : header.body_line,
                    [&](const Cells& cells, int line) { rows.add(cells, line); });
  if (open_quote > 0) {
    refuse("{}:{}: a quotation mark opens here and never closes.", name, open_quote);
  }
  return std::move(rows).finish();
}

}  // namespace eigenbayes::detail
