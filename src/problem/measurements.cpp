#include "problem/measurements.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "problem/joined_tables.hpp"
#include "problem/readings_table.hpp"

namespace eigenbayes::detail {

NoiseModel Measurements::noise_of(const Partition& rows) const {
  NoiseModel model{rows.select(sigma), {}, rows.select(times), offset, correlation_time};
  for (std::size_t k = 0; k < rows.positions.size() && !sensor.empty(); ++k)
    model.sensor.push_back(sensor[rows.positions[k]]);
  const auto noise_of_part = [](const Part& part) {
    return std::tuple(part.table->offset, part.table->correlation_time,
                      part.shares_correlation_time, part.infers_sigma);
  };
  if (std::ranges::all_of(
          parts, [&](const Part& part) { return noise_of_part(part) == noise_of_part(parts[0]); }))
    return model;
  model.correlation_time = 0;
  for (const int row : rows.positions) {
    const auto [its_offset, time, shares_time, is_scaled] = noise_of_part(part_of(row));
    model.own.push_back({its_offset, shares_time ? std::nullopt : std::optional(time), is_scaled});
  }
  return model;
}

const Measurements::Part& Measurements::part_of(int row) const {
  return std::ranges::upper_bound(parts, row, {}, &Part::first_row)[-1];
}

double Measurements::sigma_unit() const {
  const auto inferred = std::ranges::find_if(parts, &Part::infers_sigma);
  return has_sigma_column || sigma.empty()
             ? 1
             : sigma[inferred == parts.end() ? 0 : inferred->first_row];
}

double Measurements::total_precision() const {
  double sum = 0;
  for (const double sd : sigma) sum += 1 / (sd * sd);
  return sum;
}

std::vector<int> Measurements::sensor_rows() const {
  std::vector<int> rows;
  for (int row = 0; row < std::ssize(sensor); ++row) {
    if (sensor[row] == std::ssize(rows)) rows.push_back(row);
  }
  return rows;
}

void Measurements::complete(const DataDefaults& defaults) {
  offset = defaults.options.offset;
  correlation_time = defaults.options.correlation_time.value_or(0);
  if (!has_time_column) {
    if (defaults.has_time && !defaults.time) {
      refuse("{} is missing. Give the time of the readings.", defaults.origin("model.time"));
    }
    times.assign(points.size(), defaults.time.value_or(0));
  }
  if (!has_sigma_column) {
    if (!defaults.options.sigma && !defaults.options.infer_sigma) {
      const DataOptions& data = defaults.options;
      const std::string table = data.sensor_table ? data.sensor_table->name()
                                : data.is_wide()  ? ""
                                                  : file;
      refuse("{} is missing. Give the noise's standard deviation{}.", defaults.origin("data.sigma"),
             table.empty() ? "" : ", or add a column named sigma to " + table);
    }
    const double simulated = defaults.simulated_sigma.value_or(0);
    if (defaults.options.infer_sigma && values.empty() && simulated == 0) {
      refuse(
          "{} is missing or zero. With data.sigma = \"infer\", it must give the noise to simulate.",
          defaults.origin("truth.sigma"));
    }
    sigma.assign(points.size(),
                 defaults.options.sigma.value_or(
                     values.empty() ? simulated : working_noise_share * spread_of(values)));
  }
}

void Measurements::spread_over(std::span<const Point> design) {
  const Vector schedule = std::exchange(times, {});
  points.clear();
  for (const double time : schedule) {
    points.insert(points.end(), design.begin(), design.end());
    times.resize(points.size(), time);
    for (int k = 0; k < std::ssize(design); ++k) sensor.push_back(k);
  }
  sigma = Vector(points.size(), sigma[0]);
}

double spread_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double square = 0;
  for (const double value : values) square += (value - mean) * (value - mean);
  const double spread = std::sqrt(square / count);
  return spread > 1e-12 * std::abs(mean) ? spread : mean != 0 ? std::abs(mean) : 1;
}

Measurements read_measurements(const DataDefaults& defaults, int dim, bool with_values,
                               const Comm& world, Log& log) {
  if (!defaults.options.parts.empty()) return read_parts(defaults, dim, with_values, world, log);
  Measurements data;
  world.on_root([&] { data = read_readings(defaults, dim, with_values, log); });
  const auto share = [&](auto&... members) { (world.broadcast(members), ...); };
  share(data.file, data.points, data.lines, data.sensor, data.sensor_names, data.missing,
        data.values, data.times, data.sigma);
  data.has_time_column = !data.times.empty();
  data.has_sigma_column = !data.sigma.empty();
  data.complete(defaults);
  return data;
}

void add_sensors(const Measurements& data, Identity& identity) {
  if (data.sensor_names.empty()) return;
  std::erase_if(identity,
                [](const auto& entry) { return entry.first.starts_with("data.sensors"); });
  identity["data.sensors"] = fmt::format("#{:016x}", fingerprint(data.sensor));
}

Located locate_sensors(const Measurements& data, const DistributedMesh& mesh, double reach,
                       Log& log) {
  if (data.parts.empty()) return locate_all(data, mesh, reach, true, log);
  for (const Measurements::Part& part : data.parts) locate_all(*part.table, mesh, reach, true, log);
  return Locator(mesh).locate(data.points, {.distance = reach});
}

}  // namespace eigenbayes::detail
