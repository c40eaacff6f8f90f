#include "config/data_section.hpp"

namespace eigenbayes::detail {
namespace {

void read_noise(Section& data, bool may_be_exact, DataOptions& options) {
  options.infer_sigma = data.says("sigma", "infer");
  if (!options.infer_sigma) {
    options.sigma =
        data.number("sigma", may_be_exact ? Bounds::non_negative() : Bounds::positive());
  }
  constexpr double largest_offset = 1e100;  // whose square is still far from overflow
  options.offset = data.number("offset", {0, largest_offset}).value_or(0);
  options.infer_correlation_time = data.says("correlation_time", "infer");
  if (!options.infer_correlation_time)
    options.correlation_time = data.number("correlation_time", Bounds::non_negative());
}

void read_sensors(Section& data, DataOptions& options) {
  if (!data.has("sensors")) return;
  if (data.is_list("sensors") || data.is_number("sensors")) {
    data.reject("sensors", "must be a file's name, or a table such as { TC1 = [0.01, 0.02] }.");
  }
  if (!data.is_table("sensors")) {
    options.sensor_table = data.table("sensors");
    return;
  }
  Section sensors = data.child("sensors", {});
  for (const std::string& name : sensors.keys()) {
    if (name.empty()) data.reject("sensors", "has a sensor without a name. Give its column's.");
    SensorOptions& sensor =
        options.sensors.emplace_back(SensorOptions{.name = name, .origin = sensors.origin(name)});
    if (!sensors.is_table(name)) {
      sensor.at = sensors.numbers(name);
      continue;
    }
    Section entry = sensors.child(name, {});
    entry.require("at",
                  "Give the sensor's coordinates, and put a name with a point in it in quotes.");
    sensor.at = entry.numbers("at");
    sensor.sigma = entry.number("sigma", Bounds::non_negative());
    entry.finish("to a sensor, which has `at` and `sigma`");
  }
  if (options.sensors.empty()) data.reject("sensors", "is empty. List at least one sensor.");
}

void read_columns(Section& data, DataOptions& options) {
  if (!data.has("columns")) return;
  Section columns = data.child("columns", {"x", "y", "z", "t", "date", "value", "sigma", "name"});
  for (const std::string& name : columns.keys()) {
    // The others describe the sensors' file, where there is one.
    const bool applies = name == "t" || name == "date" || !options.is_wide() ||
                         (options.sensor_table && name != "value");
    if (applies) options.columns[name] = read_label(columns, name).value();
  }
  columns.finish("where data.sensors gives each sensor a column");
}

void read_time_keys(Section& data, DataOptions& options) {
  options.time_format = read_time_format(data);
  options.time_scale = data.number("time_scale", Bounds::positive());
  options.start_origin = data.origin("start");
  options.window_origin = data.origin("window");
  if (data.is_list("start")) data.reject("start", "must be one time.");
  if (data.is_number("start")) {
    options.start = data.number("start").value();
  } else if (data.has("start")) {
    options.start = data.words("start")[0];
  }
  if (!data.has("window")) return;
  const auto is_timestamp = [](const std::string& end) { return end.find(':') < end.size(); };
  if (data.is_list("window") && std::ranges::any_of(data.words("window"), is_timestamp))
    data.reject("window", "must be two values of t, which counts in seconds from data.start.");
  const Vector ends = data.numbers("window");
  if (ends.size() != 2 || ends[0] > ends[1])
    data.reject("window", "must be [from, to]: two values of t, the earlier one first.");
  options.window = {ends[0], ends[1]};
}

}  // namespace

std::optional<ColumnLabel> read_label(Section& section, std::string_view key) {
  constexpr int most_columns = 1'000'000;
  if (!section.has(key)) return std::nullopt;
  ColumnLabel label{.origin = section.origin(key)};
  if (section.is_number(key)) {
    label.number = static_cast<int>(section.integer(key, 1, most_columns).value());
  } else {
    label.heading = trimmed(section.text(key));
    if (label.heading.empty()) section.reject(key, "is empty. Give the column's number, from 1.");
  }
  return label;
}

std::string read_time_format(Section& section) {
  if (!section.has("time_format")) return {};
  std::string pattern = section.text("time_format");
  if (pattern.find('%') == std::string::npos)
    section.reject("time_format", "must be written as for strptime, as in \"%d/%m/%Y %H:%M:%S\".");
  return pattern;
}

Section data_section(Section& parent) {
  return parent.child("data",
                      {"file", "sigma", "offset", "correlation_time", "columns", "sensors", "scale",
                       "time_format", "time_scale", "start", "window", "missing", "of", "field"});
}

DataOptions read_data(Section& parent, bool may_be_exact) {
  Section data = data_section(parent);
  DataOptions options;
  options.origin = data.origin();
  options.table = data.table("file");
  read_sensors(data, options);
  read_columns(data, options);
  read_time_keys(data, options);
  options.scale = data.number("scale", Bounds::positive()).value_or(1);
  options.gap_marks = data.words("missing");
  read_noise(data, may_be_exact, options);
  return options;
}

}  // namespace eigenbayes::detail
