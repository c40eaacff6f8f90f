#pragma once

#include <filesystem>
#include <map>

#include "core/matrix.hpp"
#include "io/cells.hpp"

namespace eigenbayes::detail {

constexpr int most_table_rows = 20'000'000;

struct TableRequest {
  std::vector<std::string> required;
  std::vector<std::string> optional;
  /// A row in which this required column is empty is left out. Any other empty cell is an error.
  std::string may_be_missing;
};

struct Table {
  std::map<std::string, Vector> columns;  ///< the requested ones that the file has
  std::vector<int> lines;                 ///< of each row in the file
  std::vector<int> left_out;              ///< the lines of rows without a reading
  std::vector<std::string> other_columns;
  /// The requested columns' headings as they were typed; none for a table in memory.
  std::map<std::string, std::string> headings;
  int header_line = 0;
};

/// Reads numeric columns by name from a table as spreadsheets and loggers save it. Whatever could
/// be read in two ways is refused with its line.
Table read_table(const std::filesystem::path& file, const TableRequest& request);

using Columns = std::vector<std::pair<std::string, Vector>>;

/// Writes columns of equal length as CSV, with every digit. NaN becomes an empty cell. A first
/// column of text is added if it has a heading.
void write_table(const std::filesystem::path& file, const Columns& columns,
                 const std::string& heading = {}, const std::vector<std::string>& labels = {});

}  // namespace eigenbayes::detail
