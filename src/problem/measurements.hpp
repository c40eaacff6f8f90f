#pragma once

#include "core/log.hpp"
#include "core/origins.hpp"
#include "fem/locator.hpp"
#include "inference/noise.hpp"
#include "io/checkpoint.hpp"
#include "problem/clock.hpp"

namespace eigenbayes::detail {

/// The working value of an unknown sigma, as a share of the readings' spread.
constexpr double working_noise_share = 0.01;

/// What the case says of readings whose table does not.
struct DataDefaults {
  const DataOptions& options;
  bool has_time;  ///< whether the model has
  std::optional<double> time;
  std::optional<double> simulated_sigma;
  const Origins& origin;
};

/// Points from a table or a design. Every rank has them all.
struct PointList {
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

struct Measurements : PointList {
  Vector times;  ///< zeros for a steady model
  Vector sigma;
  Vector values;                ///< empty while they have yet to be simulated
  double offset = 0;            ///< the sd of each sensor's constant error
  double correlation_time = 0;  ///< of the noise, where it is known
  int missing = 0;
  bool has_time_column = false;
  bool has_sigma_column = false;
  /// How data.file was read, for those who go back to it. Only the root has this.
  struct Source {
    TableRequest request;
    std::optional<Clock> clock;
    std::vector<int> sensor_columns;  ///< in the request, where each sensor has one
  } source;

  /// One table of several, as DataOptions::parts lists them.
  struct Part {
    std::shared_ptr<const Measurements> table;
    std::string name;
    int first_row = 0;
    int experiment = 0;
    std::string of;
    bool infers_sigma = false;
    bool shares_correlation_time = false;
  };
  std::vector<Part> parts;
  const Part& part_of(int row) const;
  int experiment_of(int row) const { return parts.empty() ? 0 : part_of(row).experiment; }
  /// The working value of an unknown sigma, or 1 if that is a factor on a column.
  double sigma_unit() const;

  /// Gives all the points the case's time and sigma, where the table had none. An unknown sigma
  /// gets a small working value, so that meshes and tolerances suffice if the data prove sharp.
  void complete(const DataDefaults& defaults);
  NoiseModel noise() const { return noise_of(Partition::whole(size())); }
  /// The same for some of the rows.
  NoiseModel noise_of(const Partition& rows) const;
  /// Takes the rows, which stand for one sensor, at each of a design's points.
  void spread_over(std::span<const Point> design);
};

/// The standard deviation of some readings; failing that their size, and failing that 1.
double spread_of(std::span<const double> values);

/// Reads data.file on the root and shares it. `simulate` takes no values from it. Collective.
Measurements read_measurements(const DataDefaults& defaults, int dim, bool with_values,
                               const Comm& world, Log& log);
/// Puts which readings share a sensor in place of data.sensors. Their places count as data.file's.
void add_sensors(const Measurements& data, Identity& identity);

PointList read_points(const TableSource& source, int dim, const Comm& world);

/// Locates the points, and refuses those outside with their lines and distances. Collective.
Located locate_all(const PointList& list, const DistributedMesh& mesh, double reach,
                   bool are_sensors, Log& log);
/// The same for sensors, each table on its own.
Located locate_sensors(const Measurements& data, const DistributedMesh& mesh, double reach,
                       Log& log);

}  // namespace eigenbayes::detail
