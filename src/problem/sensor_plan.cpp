#include "problem/sensor_plan.hpp"

#include "core/error.hpp"
#include "core/sorted.hpp"
#include "problem/sensor_table.hpp"

namespace eigenbayes::detail {
namespace {

/// Every rank holds these readings' derivatives, with some hundred columns.
constexpr double most_readings = 1e6;

Vector new_times(const PlacementOptions& options, const DataDefaults& defaults,
                 const Measurements& data) {
  if (!defaults.has_time) return {0};
  if (!options.times.empty()) return options.times;
  if (defaults.time) return {*defaults.time};
  if (!data.times.empty()) return sorted_distinct(data.times);
  refuse("{} is missing. Give the times at which a new sensor is read, or one as model.time.",
         defaults.origin("placement.times"));
}

void append_readings(const Point& x, const Schedule& schedule, int sensor, int line,
                     Measurements& data) {
  data.times.insert(data.times.end(), schedule.times.begin(), schedule.times.end());
  data.sigma.insert(data.sigma.end(), schedule.sigma.begin(), schedule.sigma.end());
  data.points.resize(data.times.size(), x);
  data.sensor.resize(data.times.size(), sensor);
  data.lines.resize(data.times.size(), line);
}

}  // namespace

// A sensor that is read many times sees a few combinations of modes, those that fade alike.
int SensorPlan::useful_directions() const {
  constexpr int for_a_new_one = 4;
  constexpr int for_an_existing_one = 2;
  constexpr int most_combinations = 4;
  constexpr int least = 64;
  constexpr int most = 600;
  return std::clamp((for_a_new_one * wanted + for_an_existing_one * existing) *
                        std::min(schedule.size(), most_combinations),
                    least, most);
}

Measurements read_existing_sensors(const DataDefaults& defaults, int dim, const Comm& world,
                                   Log& log) {
  const DataOptions& options = defaults.options;
  if (options.table) return read_measurements(defaults, dim, false, world, log);
  Measurements data;
  data.file = options.sensor_table ? options.sensor_table->name() : "data.sensors";
  world.on_root([&] {
    for (const SensorOptions& sensor : read_sensors(options, dim)) {
      if (sensor.sigma && !(*sensor.sigma > 0))
        refuse("{}: sigma is {}. Give a positive one.", sensor.origin, *sensor.sigma);
      Point& x = data.points.emplace_back();
      for (int k = 0; k < dim; ++k) x[k] = options.scale * sensor.at[k];
      data.sigma.push_back(sensor.sigma.value_or(options.sigma.value()));
      data.sensor_names.push_back(sensor.name);
      // Its origin is a file's name and a line, and then perhaps a key.
      const std::size_t colon = sensor.origin.find_last_of(':', sensor.origin.find(": ") - 1);
      const bool has_line =
          colon != std::string::npos && std::isdigit(sensor.origin[colon + 1]) != 0;
      data.lines.push_back(has_line ? std::stoi(sensor.origin.substr(colon + 1)) : data.size());
      if (has_line) data.file = sensor.origin.substr(0, colon);
    }
  });
  const auto share = [&](auto&... members) { (world.broadcast(members), ...); };
  share(data.file, data.points, data.lines, data.sensor_names, data.sigma);
  data.offset = options.offset;
  data.correlation_time = options.correlation_time.value_or(0);
  return data;
}

std::shared_ptr<SensorPlan> plan_sensors(const PlacementOptions& options,
                                         const DataDefaults& defaults, Measurements& data) {
  auto plan = std::make_shared<SensorPlan>();
  plan->wanted = options.sensors;
  plan->names = data.sensor_names;
  const Vector times = new_times(options, defaults, data);
  plan->schedule = {times, Vector(times.size(), defaults.options.sigma.value())};
  const double sensors = options.sensors + (data.times.empty() ? data.size() : 0);
  if (const double readings =
          sensors * plan->schedule.size() + static_cast<double>(data.times.size());
      readings > most_readings) {
    refuse(
        "{} and the sensors make {:.0f} readings, and the limit is {:.0f}. Give fewer times, with "
        "the sigma of the readings' mean between them.",
        defaults.origin("placement.times"), readings, most_readings);
  }

  if (data.times.empty()) {
    const std::vector<Point> points = std::exchange(data.points, {});
    const std::vector<int> lines = std::exchange(data.lines, {});
    const Vector sigma = std::exchange(data.sigma, {});
    for (int s = 0; s < std::ssize(points); ++s)
      append_readings(points[s], {times, Vector(times.size(), sigma[s])}, s, lines[s], data);
  }
  for (int row = 0; row < data.size(); ++row) {
    if (data.sensor[row] == plan->existing) {
      ++plan->existing;
      plan->points.push_back(data.points[row]);
      plan->schedules.emplace_back();
    }
    plan->schedules[data.sensor[row]].times.push_back(data.times[row]);
    plan->schedules[data.sensor[row]].sigma.push_back(data.sigma[row]);
  }
  for (int k = 0; k < options.sensors; ++k) {
    append_readings({1.0 * k, 0, infinity}, plan->schedule, plan->existing + k, PointList::no_line,
                    data);
    if (!plan->names.empty()) data.sensor_names.emplace_back("a new sensor");
  }
  return plan;
}

}  // namespace eigenbayes::detail
