#pragma once

#include "problem/data_options.hpp"

namespace eigenbayes::detail {

/// "x", "y" and "z", as far as the dimension goes.
Cells axis_names(int dim);

/// Says which keys of [data] tell the `missing` columns, with a guess among the `spare` headings.
std::string advice_on_columns(const Cells& missing, const Cells& spare);

/// The sensors of data.sensors, from the case or from their file. Each has `dim` coordinates.
std::vector<SensorOptions> read_sensors(const DataOptions& data, int dim);

/// The column that a sensor's name picks.
ColumnLabel label_of(const SensorOptions& sensor);

}  // namespace eigenbayes::detail
