#pragma once

#include "core/log.hpp"
#include "fem/locator.hpp"
#include "io/table_source.hpp"

namespace eigenbayes::detail {

/// Points from a table or a design. Every rank has them all.
struct PointList {
  /// The line of a sensor that the program has placed, beside those of a file.
  static constexpr int no_line = 0;

  std::string file;  ///< empty if they were generated
  std::vector<Point> points;
  std::vector<int> lines;  ///< in the file
  /// Of readings only: each row's sensor, counted from 0 by first appearance.
  std::vector<int> sensor;
  std::vector<std::string> sensor_names;  ///< one for each sensor, or none if the data name none

  /// Where the rows come from several files: the first row of each, and its name.
  std::vector<std::pair<int, std::string>> files;

  int size() const { return static_cast<int>(points.size()); }
  /// "readings.csv:12"
  std::string origin(int index) const;
  /// "line 12", or "point 12" if there is no file, or "line 12 of a.csv" if there are several.
  std::string line(int index) const;
  /// The same, but "TC1 on line 12" if the sensor has a name.
  std::string place(int index) const;
};

/// The columns x, y and z, as far as the dimension goes.
Columns coordinate_columns(std::span<const Point> points, int dim);

/// Reads the table on the root and shares it. Collective.
PointList read_points(const TableSource& source, int dim, const Comm& world);

/// Locates the points, and refuses those outside with their lines and distances. Collective.
Located locate_all(const PointList& list, const DistributedMesh& mesh, double reach,
                   bool are_sensors, Log& log);

}  // namespace eigenbayes::detail
