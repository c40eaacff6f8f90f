#include "io/table_source.hpp"

#include <cmath>

#include "core/error.hpp"

namespace eigenbayes::detail {

TableSource::TableSource(std::string name, std::map<std::string, Vector> columns)
    : name_(std::move(name)),
      columns_(std::make_shared<const std::map<std::string, Vector>>(std::move(columns))) {}

Table TableSource::read(const TableRequest& request) const {
  if (!columns_) return read_table(name_, request);
  for (const std::string& name : request.required) {
    if (!columns_->contains(name)) refuse("{} has no column {}. Add it.", name_, name);
  }
  const std::size_t rows = columns_->at(request.required.at(0)).size();
  Table table;
  for (const auto& [name, values] : *columns_) {
    if (std::ranges::count(request.required, name) + std::ranges::count(request.optional, name) ==
        0) {
      table.other_columns.push_back(name);
    } else if (table.columns[name]; values.size() != rows) {
      refuse("{}: the column {} has {} rows, and {} has {}. Give columns of one length.", name_,
             name, values.size(), request.required[0], rows);
    }
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const bool missing =
        !request.may_be_missing.empty() && std::isnan(columns_->at(request.may_be_missing)[row]);
    (missing ? table.left_out : table.lines).push_back(static_cast<int>(row) + 1);
    if (missing) continue;
    for (auto& [name, kept] : table.columns) {
      kept.push_back(columns_->at(name)[row]);
      if (!std::isfinite(kept.back()))
        refuse("{}:{}: {} = {} is not a finite number.", name_, row + 1, name, kept.back());
    }
  }
  if (table.lines.empty()) refuse("{} has no rows.", name_);
  return table;
}

}  // namespace eigenbayes::detail
