#include "problem/joined_tables.hpp"

#include "core/checksum.hpp"
#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

template <class T>
void append(const std::vector<T>& more, std::vector<T>& list) {
  list.insert(list.end(), more.begin(), more.end());
}

/// The tables that infer sigma share it, and so its working value.
void share_sigma(const DataOptions& options, Measurements& all) {
  Vector values;
  const Measurements* first = nullptr;
  for (std::size_t k = 0; k < all.parts.size(); ++k) {
    if (!all.parts[k].infers_sigma) continue;
    const Measurements& table = *all.parts[k].table;
    if (first == nullptr) first = &table;
    if (table.has_sigma_column != first->has_sigma_column) {
      refuse(
          "{}.sigma = \"infer\" is one number for all tables, but only one of {} and {} has its "
          "own "
          "sigmas, on which it would be a factor. Give both a column, or neither.",
          options.parts[k].origin, first->file, table.file);
    }
    append(table.values, values);
  }
  all.has_sigma_column = first == nullptr || first->has_sigma_column;
  for (const Measurements::Part& part : all.parts) {
    if (!part.infers_sigma || all.has_sigma_column || values.empty()) continue;
    std::fill_n(all.sigma.begin() + part.first_row, part.table->size(),
                working_noise_share * spread_of(values));
  }
}

}  // namespace

Measurements read_parts(const DataDefaults& defaults, int dim, bool with_values, const Comm& world,
                        Log& log) {
  Measurements all;
  all.file = "the experiments' tables";
  for (const DataOptions& options : defaults.options.parts) {
    const Origins origin([&](const std::string& key) {
      return key.starts_with("data.") ? options.origin + key.substr(key.find('.'))
                                      : defaults.origin(key);
    });
    const bool has_time = defaults.has_time && !options.is_direct();
    const auto table = std::make_shared<const Measurements>(
        read_measurements({options, has_time, has_time ? defaults.time : std::nullopt,
                           defaults.simulated_sigma, origin},
                          dim, with_values, world, log));
    for (const Measurements::Part& earlier : all.parts) {
      if (table->values.empty() || earlier.table->values != table->values) continue;
      log.warn(fmt::format(
          "{}: the readings of {} are the very ones of another experiment{}. Check "
          "the files' names.",
          options.origin, table->file, earlier.name.empty() ? "" : ", " + earlier.name));
    }
    all.parts.push_back({table, options.name, all.size(), options.experiment, options.of,
                         options.infer_sigma, options.shares_correlation_time()});
    all.files.emplace_back(all.size(), table->file);

    const auto sensors_before = static_cast<int>(all.sensor_names.size());
    for (const int sensor : table->sensor) all.sensor.push_back(sensors_before + sensor);
    append(table->sensor_names, all.sensor_names);
    all.sensor_names.resize(sensors_before + std::ranges::max(table->sensor) + 1);
    append(table->points, all.points);
    append(table->lines, all.lines);
    for (const auto member : {&Measurements::times, &Measurements::sigma, &Measurements::values})
      append(*table.*member, all.*member);
    all.missing += table->missing;
    all.has_time_column = all.has_time_column || table->has_time_column;
    all.offset = std::max(all.offset, table->offset);
    all.correlation_time = std::max(all.correlation_time, table->correlation_time);
    if (!all.source.clock) all.source = table->source;
  }
  if (std::ranges::all_of(all.sensor_names, &std::string::empty)) all.sensor_names.clear();
  share_sigma(defaults.options, all);
  return all;
}

void add_parts(const Measurements& data, Identity& identity) {
  std::erase_if(identity, [](const auto& entry) {
    const std::string& key = entry.first;
    return key.starts_with("experiment.") &&
           (key.ends_with(".data.file") || key.find(".data.sensors") != std::string::npos);
  });
  for (const Measurements::Part& part : data.parts) {
    const Measurements& table = *part.table;
    identity[part.name.empty() ? "data.file" : fmt::format("experiment {}: data.file", part.name)] =
        fmt::format("#{:016x}", fingerprint(table.points, table.times, table.values, table.sensor,
                                            table.has_sigma_column ? table.sigma : Vector()));
  }
}

}  // namespace eigenbayes::detail
