#include "problem/measurements.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/table.hpp"
#include "problem/sensor_numbers.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t most_named = 5;
/// The working value of an unknown sigma, as a share of the readings' spread.
constexpr double working_noise_share = 0.01;
/// A chord misses its arc by less than this share of its length, on any usable mesh.
constexpr double most_gap_in_cells = 0.2;
/// Coordinates typed to four digits miss the boundary by up to this share of the diameter.
constexpr double unremarkable_gap = 1e-4;

/// From millimetres and centimetres to metres, and back.
constexpr std::array unit_factors{1e3, 1e2, 1e-3, 1e-2};
/// Any points fit a mesh once shrunk enough, so they must still reach this share of it.
constexpr double least_reach = 0.1;

/// Columns that users may mean as sigma, and as t.
constexpr std::array<std::string_view, 17> noise_names{
    "sd",  "s.d.",        "std", "stdev", "stddev", "stderr", "standard", "error", "errors",
    "err", "uncertainty", "unc", "noise", "sigma",  "sigmas", "sig",      "\u03C3"};
constexpr std::array<std::string_view, 9> time_names{
    "t", "time", "times", "timestamp", "elapsed", "seconds", "sec", "minutes", "hours"};

std::vector<std::string> axes(int dim) {
  std::vector<std::string> names{"x", "y", "z"};
  names.resize(dim);
  return names;
}

void take_points(const Table& table, int dim, PointList& list) {
  list.lines = table.lines;
  list.points.resize(table.lines.size());
  for (int k = 0; k < dim; ++k) {
    const Vector& column = table.columns.at(axes(dim)[k]);
    for (std::size_t i = 0; i < column.size(); ++i) list.points[i][k] = column[i];
  }
}

void warn_of_gaps(const Table& table, const std::string& file, Log& log) {
  if (const std::size_t count = table.left_out.size(); count > 0) {
    log.warn(
        fmt::format("{}: {} row{} without a reading left out (line{} {}{}).", file, count,
                    count == 1 ? "" : "s", count == 1 ? "" : "s",
                    fmt::join(std::span(table.left_out).first(std::min(count, most_named)), ", "),
                    count > most_named ? ", ..." : ""));
  }
}

/// The first ignored column whose name begins or ends with one of these words, as "value_sd" does.
std::optional<std::string> ignored_column(const Table& table,
                                          std::span<const std::string_view> words) {
  constexpr std::string_view breaks = " _-/";
  for (const std::string& name : table.other_columns) {
    for (const std::string& word :
         {name.substr(0, name.find_first_of(breaks)), name.substr(name.find_last_of(breaks) + 1)}) {
      if (std::ranges::count(words, word) > 0) return excerpt(name);
    }
  }
  return std::nullopt;
}

/// Speaks of a column that may be meant as `wanted`. Without the case's `key` it is an error.
void remark_on_ignored(const Table& table, const std::string& file, const char* wanted,
                       std::span<const std::string_view> words, const char* meaning,
                       const char* key, bool has_key, Log& log) {
  const std::optional<std::string> name = ignored_column(table, words);
  if (!name || table.columns.contains(wanted)) return;
  if (!has_key) {
    refuse("{}:{}: the column \"{}\" is not read. Name it {} if it holds {}, or else give {}.",
           file, table.header_line, *name, wanted, meaning, key);
  }
  log.warn(fmt::format(
      "{}: the column \"{}\" is ignored, and {} serves for every row. Name it {} if it holds {}.",
      file, *name, key, wanted, meaning));
}

/// A bare T is as often a temperature as a time.
void question_capital_t(const Table& table, const std::string& file, bool has_case_time, Log& log) {
  const auto heading = table.headings.find("t");
  if (heading == table.headings.end() || heading->second != "T") return;
  const bool is_styled = table.headings.at("x").find('X') != std::string::npos;
  constexpr std::string_view way_out =
      "Name it t if it holds the readings' times, and anything else if it does not.";
  if (has_case_time && !is_styled) {
    refuse("{}:{}: the column T could be a temperature, or a time that replaces model.time. {}",
           file, table.header_line, way_out);
  }
  if (has_case_time || !is_styled) {
    log.warn(fmt::format("{}: the column T is taken for the time, and not for a temperature. {}",
                         file, way_out));
  }
}

void check_columns(const Table& table, const DataDefaults& defaults, const std::string& file,
                   Log& log) {
  remark_on_ignored(table, file, "sigma", noise_names, "the noise's standard deviations",
                    "data.sigma", defaults.options.sigma || defaults.options.infer_sigma, log);
  if (!defaults.has_time) return;
  remark_on_ignored(table, file, "t", time_names, "the readings' times", "model.time",
                    defaults.time.has_value(), log);
  question_capital_t(table, file, defaults.time.has_value(), log);
}

/// A factor between two units of length that spreads the points over the mesh, if there is one.
std::optional<double> unit_factor(const PointList& list, const Box& mesh, int dim) {
  if (list.file.empty()) return std::nullopt;
  Box points;
  for (const Point& point : list.points) points.include(point);
  const auto reach = [](const Box& box) { return std::max(norm(box.lower), norm(box.upper)); };
  const double margin = unremarkable_gap * mesh.diameter();
  for (const double factor : unit_factors) {
    bool fits = factor * reach(points) > (factor > 1 ? 0 : least_reach * reach(mesh));
    for (int k = 0; k < dim; ++k) {
      fits = fits && factor * points.lower[k] >= mesh.lower[k] - margin &&
             factor * points.upper[k] <= mesh.upper[k] + margin;
    }
    if (fits) return factor;
  }
  return std::nullopt;
}

std::string advice_on_units(double factor) {
  const char* small =
      std::max(factor, 1 / factor) > unit_factors[1] ? "millimetres" : "centimetres";
  return fmt::format(
      "If the table is in {} and the mesh in {}, give both in the same units; for a mesh file, "
      "mesh.scale = {:g} does that.",
      factor > 1 ? "metres" : small, factor > 1 ? small : "metres", 1 / factor);
}

void check_rows(const Measurements& data, bool allow_exact) {
  for (std::size_t i = 0; i < data.times.size(); ++i) {
    if (data.times[i] >= 0) continue;
    refuse("{}:{}: t = {} is negative. Count time from the initial state, at t = 0.", data.file,
           data.lines[i], data.times[i]);
  }
  for (std::size_t i = 0; i < data.sigma.size(); ++i) {
    if (data.sigma[i] > 0 || (allow_exact && data.sigma[i] == 0)) continue;
    refuse("{}:{}: sigma = {} is not positive. Give the noise's standard deviation.", data.file,
           data.lines[i], data.sigma[i]);
  }
}

}  // namespace

std::string PointList::place(int index) const {
  const std::string row =
      file.empty() ? fmt::format("point {}", index + 1) : fmt::format("line {}", lines[index]);
  const bool is_named = !sensor_names.empty() && !sensor_names[sensor[index]].empty();
  return is_named ? fmt::format("{} on {}", sensor_names[sensor[index]], row) : row;
}

Columns coordinate_columns(std::span<const Point> points, int dim) {
  Columns result;
  for (int k = 0; k < dim; ++k) {
    Vector& values = result.emplace_back(axes(dim)[k], Vector()).second;
    for (const Point& point : points) values.push_back(point[k]);
  }
  return result;
}

void Measurements::complete(const DataDefaults& defaults) {
  const auto missing_key = [&](const char* key, const char* meaning, const char* column) {
    refuse("{} is missing. Give {}{}.", defaults.origin(key), meaning,
           file.empty() ? "" : fmt::format(", or add a column named {} to {}", column, file));
  };
  if (!has_time_column) {
    if (defaults.has_time && !defaults.time) {
      missing_key("model.time", "the time of the readings", "t");
    }
    times.assign(points.size(), defaults.time.value_or(0));
  }
  if (!has_sigma_column) {
    if (!defaults.options.sigma && !defaults.options.infer_sigma) {
      missing_key("data.sigma", "the noise's standard deviation", "sigma");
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
  Measurements data;
  data.file = defaults.options.table.value().name();
  world.on_root([&] {
    TableRequest request{axes(dim), {"sigma"}, with_values ? "value" : ""};
    if (with_values) request.required.emplace_back("value");
    if (defaults.has_time) request.optional.emplace_back("t");
    Table table = defaults.options.table.value().read(request);
    warn_of_gaps(table, data.file, log);
    check_columns(table, defaults, data.file, log);
    take_points(table, dim, data);
    data.sensor = number_sensors(data.points);
    data.missing = static_cast<int>(table.left_out.size());
    data.values = std::move(table.columns["value"]);
    data.times = std::move(table.columns["t"]);
    data.sigma = std::move(table.columns["sigma"]);
    check_rows(data, !with_values);
  });
  const auto share = [&](auto&... members) { (world.broadcast(members), ...); };
  share(data.points, data.lines, data.sensor, data.missing, data.values, data.times, data.sigma);
  data.has_time_column = !data.times.empty();
  data.has_sigma_column = !data.sigma.empty();
  data.complete(defaults);
  return data;
}

PointList read_points(const TableSource& source, int dim, const Comm& world) {
  PointList list{.file = source.name()};
  world.on_root([&] { take_points(source.read({.required = axes(dim)}), dim, list); });
  world.broadcast(list.points);
  world.broadcast(list.lines);
  return list;
}

Located locate_all(const PointList& list, const DistributedMesh& mesh, double reach, Log& log) {
  const Locator locator(mesh);
  Located located =
      locator.locate(list.points, {.distance = reach, .cell_sizes = most_gap_in_cells});
  const std::optional<double> factor = unit_factor(list, mesh.bounds(), mesh.dim());
  if (const std::size_t count = located.outside.size(); count > 0) {
    std::vector<std::string> named;
    for (const int i : std::span(located.outside).first(std::min(count, most_named))) {
      named.push_back(fmt::format("{}, {}, by {:.3g}", list.place(i),
                                  format_point(list.points[i], mesh.dim()),
                                  locator.distance(list.points[i])));
    }
    // One mistyped point is no sign of other units.
    const bool blames_units = factor && 2 * count > list.points.size();
    refuse("{}:{}: {} point{} outside the domain: {}{}. The mesh spans {} to {}. {}", list.file,
           list.lines[located.outside[0]], count, count == 1 ? " lies" : "s lie",
           fmt::join(named, "; "), count > most_named ? "; ..." : "",
           format_point(mesh.bounds().lower, mesh.dim()),
           format_point(mesh.bounds().upper, mesh.dim()),
           blames_units ? advice_on_units(*factor)
                        : "Correct or remove the rows, or check the units.");
  }
  if (factor > 1) {
    log.warn(fmt::format(
        "{}: all the points lie close to the origin, and would still be within the mesh's span, {} "
        "to {}, if they were {:g} times as far from it. {}",
        list.file, format_point(mesh.bounds().lower, mesh.dim()),
        format_point(mesh.bounds().upper, mesh.dim()), *factor, advice_on_units(*factor)));
  }
  if (located.largest_gap > unremarkable_gap * mesh.bounds().diameter()) {
    log.warn(fmt::format("{}: points up to {:.3g} outside the mesh were moved onto its boundary.",
                         list.file, located.largest_gap));
  }
  return located;
}

}  // namespace eigenbayes::detail
