#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace eigenbayes::detail {

using Cells = std::vector<std::string>;

/// Splits delimited text into records, and calls `visit` with each and the line where it starts.
/// Runs of blanks count as one separator. Returns the line of a quote that is never closed, or 0.
int split_records(std::string_view text, char separator, int first_line,
                  const std::function<void(const Cells&, int line)>& visit);

/// Takes the first line, with its ending (LF, CRLF or CR), off `text`.
std::string_view take_line(std::string_view& text);

/// A cell without the blanks around it.
std::string_view trimmed(std::string_view cell);

/// As #DIV/0! is, which is no comment.
inline bool is_spreadsheet_error(std::string_view cell) {
  return cell.starts_with('#') && (cell.ends_with('!') || cell == "#N/A" || cell == "#NAME?");
}

/// A number as a spreadsheet in any locale writes it.
struct SpelledNumber {
  enum class Kind { number, missing, invalid };
  Kind kind = Kind::invalid;
  double value = 0;
  char decimal_mark = 0;   ///< '.' or ',', or 0 if it has none
  bool ambiguous = false;  ///< the mark could also separate thousands, as in 1,234
};
SpelledNumber read_number(std::string_view cell);

/// Text as one CSV cell that a spreadsheet will not take for a formula.
std::string csv_text(std::string_view text);

}  // namespace eigenbayes::detail
