#include "io/table_source.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {

TableSource::TableSource(std::string name, const Sheet& sheet) : name_(std::move(name)) {
  const auto rows = [](const Table::Column& column) {
    return std::max(column.values.size(), column.texts.size());
  };
  if (sheet.columns.empty() || rows(sheet.columns[0]) == 0) refuse("{} has no rows.", name_);
  const Table::Column& first = sheet.columns[0];
  for (const Table::Column& column : sheet.columns) {
    if (rows(column) == rows(first)) continue;
    refuse("{}: the column {} has {} rows, and {} has {}. Give columns of one length.", name_,
           excerpt(column.heading), rows(column), excerpt(first.heading), rows(first));
  }
  // An empty cell could pass for an empty row.
  text_ = std::make_shared<const std::string>(table_text(sheet, "NaN"));
}

Table TableSource::read(const TableRequest& request) const {
  return text_ ? parse_table(*text_, name_, request, true) : read_table(name_, request);
}

}  // namespace eigenbayes::detail
