#pragma once

#include "core/origins.hpp"
#include "inference/noise.hpp"
#include "io/checkpoint.hpp"
#include "problem/clock.hpp"
#include "problem/point_list.hpp"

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
  /// The sum of 1 / sigma^2 over the rows.
  double total_precision() const;
  /// The first row of each sensor.
  std::vector<int> sensor_rows() const;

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

/// As locate_all(), but each table on its own.
Located locate_sensors(const Measurements& data, const DistributedMesh& mesh, double reach,
                       Log& log);

}  // namespace eigenbayes::detail
