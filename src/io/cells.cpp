#include "io/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view narrow_space = "\xE2\x80\xAF";
constexpr std::string_view padding{"\0", 1};  // of loggers' fixed-width fields
constexpr std::string_view minus_sign = "\xE2\x88\x92";

/// Takes a quoted cell's text off `text`, which begins after the opening quote. A doubled quote
/// stands for one. False if it never closes.
bool take_quoted(std::string_view& text, std::string& cell) {
  while (true) {
    const std::size_t quote = text.find('"');
    if (quote == std::string_view::npos) return false;
    cell += text.substr(0, quote);
    text.remove_prefix(quote + 1);
    if (!text.starts_with('"')) return true;
    cell += '"';
    text.remove_prefix(1);
  }
}

/// Whether `digits` is a whole number with `mark` between its thousands.
bool is_grouped(std::string_view digits, char mark) {
  if (digits.starts_with('-')) digits.remove_prefix(1);
  const std::size_t lead = digits.find(mark);
  if (lead < 1 || lead > 3 || digits[0] == '0' || (digits.size() - lead) % 4 != 0) return false;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const bool at_mark = (digits.size() - i) % 4 == 0;
    if (at_mark ? digits[i] != mark : std::isdigit(static_cast<unsigned char>(digits[i])) == 0)
      return false;
  }
  return true;
}

/// Takes out the spaces or apostrophes that some locales put between thousands.
void remove_group_spaces(std::string& text) {
  if (text.find_first_of(" '\xC2\xE2") == std::string::npos) return;
  const std::size_t end = std::min(text.find_first_of(".,"), text.size());
  std::string whole = text.substr(0, end);
  for (const std::string_view space :
       {no_break_space, narrow_space, std::string_view("'"), std::string_view("\u2019")}) {
    for (std::size_t at = 0; (at = whole.find(space, at)) != std::string::npos;)
      whole.replace(at, space.size(), 1, ' ');
  }
  if (!is_grouped(whole, ' ')) return;
  std::erase(whole, ' ');
  text.replace(0, end, whole);
}

bool means_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 9> marks{"",     "na",   "n/a",  "#n/a", "nan",
                                                  "-nan", "null", "none", "-"};
  return cell.size() <= 4 && std::find(marks.begin(), marks.end(), lowercase(cell)) != marks.end();
}

}  // namespace

std::string_view trimmed(std::string_view cell) {
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view blank :
         {std::string_view(" "), std::string_view("\t"), no_break_space, padding}) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return cell;
}

std::string_view take_line(std::string_view& text) {
  const auto* end =
      std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
  auto length = static_cast<std::size_t>(end - text.begin());
  length += text.substr(length, 2) == "\r\n" ? 2 : 1;
  const std::string_view line = text.substr(0, length);
  text.remove_prefix(line.size());
  return line;
}

// RFC 4180, written out because no CSV library is packaged for both Debian and conda-forge.
int split_records(std::string_view text, char separator, int first_line,
                  const std::function<void(const Cells&, int)>& visit) {
  const auto ends_cell = [separator](char c) { return c == separator || c == '\n' || c == '\r'; };
  Cells cells;
  for (int line = first_line, start = line; !text.empty() || !cells.empty();) {
    std::string cell;
    while (text.starts_with(' ') || (text.starts_with('\t') && separator != '\t'))
      text.remove_prefix(1);
    if (text.starts_with('"')) {
      text.remove_prefix(1);
      if (!take_quoted(text, cell)) return start;
      line += static_cast<int>(std::count(cell.begin(), cell.end(), '\n'));
    }
    const auto length =
        static_cast<std::size_t>(std::find_if(text.begin(), text.end(), ends_cell) - text.begin());
    cell += text.substr(0, length);
    text.remove_prefix(length);
    if (separator != ' ' || !cell.empty()) cells.emplace_back(trimmed(cell));
    if (text.starts_with(separator)) {
      text.remove_prefix(1);
      continue;
    }
    take_line(text);
    visit(cells, start);
    cells.clear();
    start = ++line;
  }
  return 0;
}

SpelledNumber read_number(std::string_view cell) {
  if (means_missing(cell)) return {.kind = SpelledNumber::Kind::missing};
  std::string text(cell.starts_with('+') ? cell.substr(1) : cell);
  if (text.starts_with(minus_sign)) text.replace(0, minus_sign.size(), "-");
  remove_group_spaces(text);
  SpelledNumber number;
  if (const std::size_t last = text.find_last_of(".,"); last != std::string::npos) {
    number.decimal_mark = text[last];
    number.ambiguous = is_grouped(text, text[last]);
    text[last] = '.';
    const char other = number.decimal_mark == '.' ? ',' : '.';
    if (is_grouped(std::string_view(text).substr(0, last), other)) {
      const auto whole_end = text.begin() + static_cast<std::ptrdiff_t>(last);
      text.erase(std::remove(text.begin(), whole_end, other), whole_end);
    }
  }
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number.value);
  if (error == std::errc() && end == text.data() + text.size() && std::isfinite(number.value)) {
    number.kind = SpelledNumber::Kind::number;
  }
  return number;
}

std::string csv_text(std::string_view text) {
  const bool is_number = read_number(text).kind == SpelledNumber::Kind::number;
  std::string safe(text);
  if (!is_number && text.find_first_of("=+-@\t\r") == 0) safe.insert(safe.begin(), '\'');
  if (safe.find_first_of(",;\"\n\r") == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char c : safe) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace eigenbayes::detail
