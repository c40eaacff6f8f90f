#pragma once

#include "io/headings.hpp"

namespace eigenbayes::detail {

/// Where a table's rows begin, and what their cells are.
struct TableHeader {
  Cells headings;  ///< all empty if the table has no header
  ColumnMatch match;
  char separator = ',';
  int line = 0;  ///< of the header, or else of the first row; 0 if the text is blank
  bool exists = true;
  std::string_view body;
  int body_line = 0;
};

/// The first line that has every required column, or else the one that comes closest. Columns that
/// all go by number need no header: the rows then begin where their numbers do.
TableHeader find_header(std::string_view text, const TableRequest& request);

/// Where blanks separate the cells, a unit is a cell of its own, and so is a leading #.
Cells headings_of(const Cells& cells, char separator);

}  // namespace eigenbayes::detail
