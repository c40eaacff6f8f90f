#include "problem/sensor_table.hpp"

#include <fmt/ranges.h>

#include <charconv>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

std::vector<SensorOptions> read_sensor_table(const DataOptions& data, int dim) {
  using Kind = WantedColumn::Kind;
  TableRequest request{.advice = advice_on_columns};
  request.columns.push_back(
      {.name = "name", .kind = Kind::text, .label = data.label("name"), .aliases = {"sensor"}});
  for (const std::string& axis : axis_names(dim))
    request.columns.push_back({.name = axis, .label = data.label(axis)});
  request.columns.push_back(
      {"sigma", Kind::with_gaps, data.columns.contains("sigma"), data.label("sigma")});
  const Table table = data.sensor_table->read(request);

  std::vector<SensorOptions> sensors;
  std::map<std::string, int> lines;
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    SensorOptions& sensor = sensors.emplace_back(
        SensorOptions{.name = table["name"].texts[row],
                      .origin = fmt::format("{}:{}", table.file, table.lines[row])});
    if (const auto [first, is_new] = lines.emplace(sensor.name, table.lines[row]); !is_new) {
      refuse("{}: the sensor {} is on line {} too. Rename or remove one.", sensor.origin,
             excerpt(sensor.name), first->second);
    }
    for (int k = 0; k < dim; ++k) sensor.at.push_back(table.columns[1 + k].values[row]);
    if (const Vector& sigma = table["sigma"].values; !sigma.empty() && !std::isnan(sigma[row]))
      sensor.sigma = sigma[row];
  }
  return sensors;
}

}  // namespace

Cells axis_names(int dim) {
  Cells names{"x", "y", "z"};
  names.resize(dim);
  return names;
}

std::string advice_on_columns(const Cells& missing, const Cells& spare) {
  Cells left = spare;
  Cells guesses(missing.size());
  for (std::size_t k = 0; k < missing.size(); ++k) {
    // As X_cm is for x, and "Elapsed time" for t.
    const auto found = std::ranges::find_if(left, [&](const std::string& heading) {
      const std::string lower = lowercase(heading);
      if (missing[k] == "t") return lower.find("time") < lower.size();
      return lower.starts_with(missing[k]) && lower.find_first_of("_ -.") == missing[k].size();
    });
    if (found == left.end()) continue;
    guesses[k] = *found;
    left.erase(found);
  }
  if (left.size() == 1 && std::ranges::count(guesses, "") == 1)
    *std::ranges::find(guesses, "") = left[0];
  Cells pairs;
  for (std::size_t k = 0; k < missing.size(); ++k) {
    pairs.push_back(spare.empty()
                        ? fmt::format("{} = {}", missing[k], k + 1)
                        : fmt::format("{} = \"{}\"", missing[k],
                                      guesses[k].empty() ? "HEADING" : excerpt(guesses[k])));
  }
  return fmt::format(
      "Rename the columns, or say in [data] which is which, by heading or by number, as in "
      "columns = {{ {} }}.",
      fmt::join(pairs, ", "));
}

std::vector<SensorOptions> read_sensors(const DataOptions& data, int dim) {
  if (data.sensor_table) return read_sensor_table(data, dim);
  for (const SensorOptions& sensor : data.sensors) {
    if (std::ssize(sensor.at) == dim) continue;
    refuse("{} has {} coordinate{}, and the mesh has {}. Give [{}].", sensor.origin,
           sensor.at.size(), sensor.at.size() == 1 ? "" : "s", dim,
           fmt::join(axis_names(dim), ", "));
  }
  return data.sensors;
}

ColumnLabel label_of(const SensorOptions& sensor) {
  const std::string& name = sensor.name;
  ColumnLabel label{.heading = name, .origin = sensor.origin};
  if (name.find_first_not_of("0123456789") == std::string::npos)
    std::from_chars(name.data(), name.data() + name.size(), label.number);
  return label;
}

}  // namespace eigenbayes::detail
