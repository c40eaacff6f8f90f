#pragma once

#include <optional>
#include <variant>

#include "io/table_source.hpp"

namespace eigenbayes::detail {

/// A sensor that has a column of its own.
struct SensorOptions {
  std::string name;
  Vector at;  ///< before data.scale
  std::optional<double> sigma;
  std::string origin;  ///< as in "sensors.csv:3"
};

/// [data]. docs/data.md describes each key.
struct DataOptions {
  std::optional<TableSource> table;
  std::optional<double> sigma;
  bool infer_sigma = false;
  double offset = 0;  ///< the sd of each sensor's constant error
  /// These two hold only what the case says, and no default.
  std::optional<double> correlation_time;
  bool infer_correlation_time = false;

  std::map<std::string, ColumnLabel> columns;
  std::optional<TableSource> sensor_table;
  std::vector<SensorOptions> sensors;  ///< where the case lists them itself
  double scale = 1;
  std::string time_format;
  std::optional<double> time_scale;
  std::optional<std::variant<double, std::string>> start;
  std::optional<std::array<double, 2>> window;
  Cells gap_marks;
  bool has_histories = false;  ///< whether the table holds some
  std::string start_origin = "data.start";
  std::string window_origin = "data.window";

  /// Where the readings are of several experiments, or of an unknown itself: the options of each
  /// table. The others then hold what any of these has.
  std::vector<DataOptions> parts;
  // Of such a part:
  std::string name;
  std::string origin;  ///< as in "case.toml:20: experiment.data"
  int experiment = 0;
  std::string of = "state";  ///< or "unknown" or "latent"
  bool is_direct() const { return of != "state"; }

  /// Whether its noise has the correlation time that is inferred, if one is.
  bool shares_correlation_time() const {
    return infer_correlation_time || (infer_sigma && !correlation_time);
  }
  /// Whether each sensor has a column, and not each reading a row.
  bool is_wide() const { return sensor_table || !sensors.empty(); }
  /// Whether the case says anything of the table's times.
  bool describes_time() const {
    return columns.contains("t") || columns.contains("date") || !time_format.empty() ||
           time_scale || start || window || has_histories;
  }
  /// Whether the table is taken as it stands, with the columns x, y, z, t, value and sigma.
  bool is_plain() const { return columns.empty() && !is_wide() && scale == 1 && !describes_time(); }
  std::optional<ColumnLabel> label(const std::string& column) const {
    return columns.contains(column) ? std::optional(columns.at(column)) : std::nullopt;
  }
};

/// [history.NAME]: a column of a table, or else typed times and values.
struct HistoryOptions {
  std::string name;
  std::optional<ColumnLabel> column;
  std::optional<TableSource> table;  ///< where it is not data.file
  Vector times;                      ///< ascending; one that is repeated is a jump
  Vector values;
  bool holds = false;
  std::string origin;  ///< as in "case.toml:14: history.air"
  /// These two describe `table`.
  std::optional<ColumnLabel> time_column;
  std::string time_format;

  bool is_in_data_file() const { return column && !table; }
};

}  // namespace eigenbayes::detail
