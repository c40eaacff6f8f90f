#include "io/table_source.hpp"

#include <cmath>

#include "core/error.hpp"
#include "io/headings.hpp"

namespace eigenbayes::detail {
namespace {

using Kind = WantedColumn::Kind;

/// The rule of a file: a row that has a reading has gaps only where they are allowed.
void check_row(const Table& table, const TableRequest& request, std::size_t row) {
  bool lacks_reading = false;
  bool has_reading = false;
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    if (!table.columns[k].exists() || request.columns[k].kind != Kind::reading) continue;
    (std::isnan(table.columns[k].values[row]) ? lacks_reading : has_reading) = true;
  }
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    const Table::Column& column = table.columns[k];
    if (!column.exists() || std::isfinite(column.values[row])) continue;
    const Kind kind = request.columns[k].kind;
    const bool may_be_gap =
        kind == Kind::reading || kind == Kind::with_gaps || (lacks_reading && !has_reading);
    if (may_be_gap && std::isnan(column.values[row])) continue;
    refuse("{}:{}: {} = {} is not a finite number.", table.file, row + 1, column.name,
           column.values[row]);
  }
}

}  // namespace

TableSource::TableSource(std::string name, std::map<std::string, Vector> columns)
    : name_(std::move(name)),
      columns_(std::make_shared<const std::map<std::string, Vector>>(std::move(columns))) {}

Table TableSource::read(const TableRequest& request) const {
  if (!columns_) return read_table(name_, request);
  Cells headings;
  for (const auto& [heading, values] : *columns_) headings.push_back(heading);
  const ColumnMatch match(headings, request);
  match.require(headings, request, name_);

  Table table{.file = name_, .other_columns = column_names(headings), .header_line = 1};
  const std::string* first = nullptr;
  for (std::size_t k = 0; k < request.columns.size(); ++k) {
    Table::Column& column = table.columns.emplace_back(Table::Column{request.columns[k].name});
    if (match.positions[k] == ColumnMatch::absent || request.columns[k].kind == Kind::date)
      continue;
    column.position = match.positions[k];
    column.heading = headings[column.position];
    column.values = columns_->at(column.heading);
    table.other_columns[column.position].clear();
    if (first == nullptr) first = &headings[column.position];
    if (const std::size_t rows = columns_->at(*first).size(); column.values.size() != rows) {
      refuse("{}: the column {} has {} rows, and {} has {}. Give columns of one length.", name_,
             column.heading, column.values.size(), *first, rows);
    }
    if (request.columns[k].kind != Kind::text) continue;
    for (const double value : column.values) column.texts.push_back(fmt::format("{}", value));
  }
  std::erase(table.other_columns, "");
  if (first == nullptr || columns_->at(*first).empty()) refuse("{} has no rows.", name_);
  for (std::size_t row = 0, rows = columns_->at(*first).size(); row < rows; ++row) {
    check_row(table, request, row);
    table.lines.push_back(static_cast<int>(row) + 1);
  }
  return table;
}

}  // namespace eigenbayes::detail
