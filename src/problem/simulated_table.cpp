#include "problem/simulated_table.hpp"

#include "problem/histories.hpp"

namespace eigenbayes::detail {
namespace {

Columns plain_columns(const Measurements& readings, const Vector& values, int dim) {
  Columns columns = coordinate_columns(readings.points, dim);
  if (readings.has_time_column) columns.emplace_back("t", readings.times);
  columns.emplace_back("value", values);
  if (readings.has_sigma_column) columns.emplace_back("sigma", readings.sigma);
  return columns;
}

/// No measured reading stays, not even outside the window.
void replace_readings(Table& table, const TableRequest& request, const Measurements& readings,
                      const Vector& values) {
  int last = 0;
  for (int k = 0; k < std::ssize(table.columns); ++k) {
    if (request.columns[k].kind == WantedColumn::Kind::reading)
      table.columns[last = k].values.assign(table.lines.size(), NAN);
  }
  const std::vector<int>& columns = readings.source.sensor_columns;
  std::size_t row = 0;
  for (int i = 0; i < readings.size(); ++i) {
    while (table.lines.at(row) != readings.lines[i]) ++row;
    table.columns[columns.empty() ? last : columns[readings.sensor[i]]].values[row] = values[i];
  }
}

/// Gives a place to each column of readings that the table lacked.
void place_new_columns(Table& table, const TableRequest& request) {
  std::vector<Table::Column*> unplaced;
  int width = 0;
  for (std::size_t k = 0; k < table.columns.size(); ++k) {
    Table::Column& column = table.columns[k];
    if (!column.exists() && !column.values.empty()) {
      const ColumnLabel label = request.columns[k].label.value_or(ColumnLabel{column.name});
      column.heading = label.heading;
      if (label.number > 0 && (label.heading.empty() || table.header_line == 0)) {
        column.position = label.number - 1;
      } else {
        unplaced.push_back(&column);
      }
    }
    width = std::max(width, column.position + 1);
  }
  for (Table::Column* column : unplaced) column->position = width++;
}

}  // namespace

Sheet simulated_table(const Measurements& readings, const Vector& values, int dim,
                      const DataOptions& data, std::span<const HistoryOptions> histories) {
  if (data.is_plain() || readings.file.empty()) return Sheet(plain_columns(readings, values, dim));
  TableRequest request = readings.source.request;
  request_histories(request, histories);
  request.keeps_timestamps = true;
  Table table = data.table.value().read(request);
  replace_readings(table, request, readings, values);
  place_new_columns(table, request);

  // Each column keeps its number. One that is also a history stays as it was, since that comes
  // last.
  Sheet sheet;
  sheet.has_header = table.header_line > 0;
  for (Table::Column& column : table.columns) {
    if (!column.exists()) continue;
    const auto position = static_cast<std::size_t>(column.position);
    sheet.columns.resize(std::max(sheet.columns.size(), position + 1));
    sheet.columns[position] = std::move(column);
  }
  return sheet;
}

std::vector<Sheet> simulated_tables(const Measurements& readings, const Vector& values, int dim,
                                    const DataOptions& data,
                                    std::span<const HistoryOptions> histories) {
  std::vector<Sheet> tables;
  for (std::size_t k = 0; k < readings.parts.size(); ++k) {
    const Measurements::Part& part = readings.parts[k];
    const auto first = values.begin() + part.first_row;
    const bool has_histories = data.parts[k].table.value().name() == data.table.value().name();
    tables.push_back(simulated_table(*part.table, Vector(first, first + part.table->size()), dim,
                                     data.parts[k],
                                     histories.first(has_histories ? histories.size() : 0)));
  }
  return tables;
}

Sheet joined_table(const Measurements& readings, const Vector& values, int dim) {
  std::vector<std::string> names;
  for (const Measurements::Part& part : readings.parts)
    names.insert(names.end(), part.table->size(), part.name);
  return Sheet(plain_columns(readings, values, dim), "experiment", names);
}

}  // namespace eigenbayes::detail
