#pragma once

#include "io/cells.hpp"
#include "io/timestamps.hpp"

namespace eigenbayes::detail {

/// How a case picks a column. With both, as for a sensor named 3, the number counts only if no
/// heading is a whole number.
struct ColumnLabel {
  std::string heading;
  int number = 0;      ///< from 1
  std::string origin;  ///< as in "case.toml:14: data.columns.x"
};

struct WantedColumn {
  enum class Kind {
    number,
    reading,    ///< may have gaps; a row without any reading may have gaps anywhere
    with_gaps,  ///< numbers too
    text,
    time,  ///< numbers or timestamps; at most one column
    date   ///< goes before the time, where that is only a time of day
  };

  std::string name;
  Kind kind = Kind::number;
  bool is_required = true;
  /// Without a label, the heading is the name or else the first alias found, in any letter case.
  std::optional<ColumnLabel> label;
  Cells aliases;
  bool only_bracketed_unit = false;  ///< so that "sigma/K" is not sigma
};

struct TableRequest {
  std::vector<WantedColumn> columns;
  TimeFormat time_format;
  Cells gap_marks;  ///< words and numbers that stand for a gap, besides the usual ones
  bool keeps_timestamps = false;
  /// Says how to mend a table that lacks the columns of these names, none of which has a label. It
  /// is given the headings that nothing has taken, and none if the table has no header.
  std::function<std::string(const Cells& missing, const Cells& spare)> advice;

  /// Asks for a full column of numbers under each name.
  static TableRequest numbers(const Cells& names) {
    TableRequest request;
    for (const std::string& name : names) request.columns.push_back({name});
    return request;
  }
};

}  // namespace eigenbayes::detail
