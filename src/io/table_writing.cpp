#include "io/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/files.hpp"

namespace eigenbayes::detail {

Sheet::Sheet(const Columns& numbers, const std::string& heading,
             const std::vector<std::string>& labels) {
  if (!heading.empty()) columns.push_back({.heading = heading, .texts = labels});
  for (const auto& [name, values] : numbers) columns.push_back({.heading = name, .values = values});
}

std::string table_text(const Sheet& sheet, std::string_view gap) {
  std::string text;
  std::size_t rows = 0;
  for (const Table::Column& column : sheet.columns) {
    rows = std::max({rows, column.values.size(), column.texts.size()});
    if (sheet.has_header) text += csv_text(column.heading) + ',';
  }
  if (sheet.has_header) text.back() = '\n';
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Table::Column& column : sheet.columns) {
      if (row < column.texts.size()) {
        text += csv_text(column.texts[row]);
      } else if (row < column.values.size() && !std::isnan(column.values[row])) {
        fmt::format_to(std::back_inserter(text), "{}", column.values[row]);
      } else {
        text += gap;
      }
      text += ',';
    }
    text.back() = '\n';
  }
  return text;
}

void write_table(const std::filesystem::path& file, const Sheet& sheet) {
  write_file(file, table_text(sheet));
}

}  // namespace eigenbayes::detail
