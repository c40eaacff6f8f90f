#pragma once

#include "eigenbayes/case.hpp"
#include "io/table.hpp"

// Between the public tables and the program's own.
namespace eigenbayes::detail {

/// It has no header if no column has a name.
inline Sheet to_sheet(const eigenbayes::Table& table) {
  Sheet sheet;
  sheet.has_header = false;
  for (const auto& [name, values, texts] : table) {
    sheet.columns.push_back({.heading = name, .values = values, .texts = texts});
    sheet.has_header = sheet.has_header || !name.empty();
  }
  return sheet;
}

inline eigenbayes::Table to_table(Sheet sheet) {
  eigenbayes::Table table;
  for (Table::Column& column : sheet.columns) {
    if (!column.texts.empty()) column.values.clear();
    table.push_back({std::move(column.heading), std::move(column.values), std::move(column.texts)});
  }
  return table;
}

}  // namespace eigenbayes::detail
