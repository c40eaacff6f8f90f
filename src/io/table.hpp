#pragma once

#include <filesystem>

#include "io/table_request.hpp"

namespace eigenbayes::detail {

constexpr int most_table_rows = 20'000'000;

struct Table {
  struct Column {
    std::string name;
    int position = -1;    ///< from 0; negative if the table lacks the column, which is then empty
    std::string heading;  ///< as it was typed
    Vector values;        ///< NaN in a gap
    Cells texts;          ///< of a column of text, and of timestamps that were to be kept

    bool exists() const { return position >= 0; }
  };

  /// The first of this name; an absent one if none was requested.
  const Column& operator[](std::string_view name) const;

  std::string file;
  std::vector<Column> columns;  ///< one for each that was requested
  std::vector<int> lines;       ///< of each row in the file
  Cells other_columns;          ///< their names, in lower case
  int header_line = 0;          ///< 0 if it has no header
  /// The first timestamp, if the times are such. Their column then has the seconds since.
  std::optional<Moment> first_moment;
  std::string time_pattern;
};

/// Reads columns from a table as spreadsheets and loggers save it. Whatever could be read in two
/// ways is refused with its line.
Table read_table(const std::filesystem::path& file, const TableRequest& request);
/// The same for its text, where messages call it `name`. With `counts_rows` they do not count the
/// header's line.
Table parse_table(std::string_view text, const std::string& name, const TableRequest& request,
                  bool counts_rows);

using Columns = std::vector<std::pair<std::string, Vector>>;

/// A table to be written. Each column has a heading, and values or texts or neither.
struct Sheet {
  Sheet() = default;
  /// A first column of text is added if it has a heading.
  explicit Sheet(const Columns& numbers, const std::string& heading = {},
                 const std::vector<std::string>& labels = {});

  std::vector<Table::Column> columns;
  bool has_header = true;
};

/// CSV, with every digit. NaN becomes `gap`.
std::string table_text(const Sheet& sheet, std::string_view gap = {});
void write_table(const std::filesystem::path& file, const Sheet& sheet);

}  // namespace eigenbayes::detail
