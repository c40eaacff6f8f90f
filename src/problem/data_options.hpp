#pragma once

#include <optional>

#include "io/table_source.hpp"

namespace eigenbayes::detail {

/// [data]. docs/case.md describes each key.
struct DataOptions {
  std::optional<TableSource> table;
  std::optional<double> sigma;
  bool infer_sigma = false;
  double offset = 0;  ///< the sd of each sensor's constant error
  /// These two hold only what the case says, and no default.
  std::optional<double> correlation_time;
  bool infer_correlation_time = false;
};

/// [history.NAME]: a column of a table, or else typed times and values.
struct HistoryOptions {
  std::string name;
  std::optional<std::string> column;
  std::optional<TableSource> table;  ///< where it is not data.file
  Vector times;                      ///< ascending; one that is repeated is a jump
  Vector values;
  bool holds = false;
  std::string origin;  ///< as in "case.toml:14: history.air"

  bool is_in_data_file() const { return column && !table; }
};

}  // namespace eigenbayes::detail
