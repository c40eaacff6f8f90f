#include "problem/point_list.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "problem/sensor_table.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t most_named = 5;
/// A chord misses its arc by less than this share of its length, on any usable mesh.
constexpr double most_gap_in_cells = 0.2;
/// Coordinates typed to four digits miss the boundary by up to this share of the diameter.
constexpr double unremarkable_gap = 1e-4;

/// From millimetres and centimetres to metres, and back.
constexpr std::array unit_factors{1e3, 1e2, 1e-3, 1e-2};
/// Any points fit a mesh once shrunk enough, so they must still reach this share of it.
constexpr double least_reach = 0.1;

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

std::string advice_on_units(double factor, const PointList& list) {
  const char* small =
      std::max(factor, 1 / factor) > unit_factors[1] ? "millimetres" : "centimetres";
  return fmt::format(
      "If the table is in {} and the mesh in {}, give both in the same units; for a mesh file, "
      "mesh.scale = {:g} does that{}.",
      factor > 1 ? "metres" : small, factor > 1 ? small : "metres", 1 / factor,
      list.sensor.empty() ? "" : fmt::format(", and for the table a data.scale of {:g}", factor));
}

/// Of named sensors only the first row of each, since the others would say the same.
std::vector<int> first_of_each_sensor(const PointList& list, std::vector<int> rows) {
  if (list.sensor_names.empty()) return rows;
  std::vector<char> seen(list.sensor_names.size());
  std::erase_if(rows, [&](int row) { return std::exchange(seen[list.sensor[row]], 1) != 0; });
  return rows;
}

}  // namespace

std::string PointList::origin(int index) const {
  if (file.empty()) return line(index);
  const auto after =
      std::ranges::upper_bound(files, index, {}, &std::pair<int, std::string>::first);
  return fmt::format("{}:{}", files.empty() ? file : after[-1].second, lines[index]);
}

std::string PointList::line(int index) const {
  if (!files.empty()) {
    const auto after =
        std::ranges::upper_bound(files, index, {}, &std::pair<int, std::string>::first);
    return fmt::format("line {} of {}", lines[index], after[-1].second);
  }
  return file.empty() ? fmt::format("point {}", index + 1) : fmt::format("line {}", lines[index]);
}

std::string PointList::place(int index) const {
  if (sensor_names.empty() || sensor_names[sensor[index]].empty()) return line(index);
  const std::string& name = sensor_names[sensor[index]];
  const bool is_number = read_number(name).kind == SpelledNumber::Kind::number;
  return fmt::format("{}{} on {}", is_number ? "sensor " : "", name, line(index));
}

Columns coordinate_columns(std::span<const Point> points, int dim) {
  Columns result;
  for (int k = 0; k < dim; ++k) {
    Vector& values = result.emplace_back(axis_names(dim)[k], Vector()).second;
    for (const Point& point : points) values.push_back(point[k]);
  }
  return result;
}

PointList read_points(const TableSource& source, int dim, const Comm& world) {
  PointList list{.file = source.name()};
  world.on_root([&] {
    Table table = source.read(TableRequest::numbers(axis_names(dim)));
    list.lines = std::move(table.lines);
    list.points.resize(list.lines.size());
    for (int k = 0; k < dim; ++k) {
      for (int i = 0; i < list.size(); ++i) list.points[i][k] = table.columns[k].values[i];
    }
  });
  world.broadcast(list.points);
  world.broadcast(list.lines);
  return list;
}

Located locate_all(const PointList& list, const DistributedMesh& mesh, double reach,
                   bool are_sensors, Log& log) {
  const Locator locator(mesh);
  Located located =
      locator.locate(list.points, {.distance = reach, .cell_sizes = most_gap_in_cells});
  const std::optional<double> factor = unit_factor(list, mesh.bounds(), mesh.dim());
  if (!located.outside.empty()) {
    const std::vector<int> outside = first_of_each_sensor(list, located.outside);
    const std::size_t count = outside.size();
    std::vector<std::string> named;
    for (const int i : std::span(outside).first(std::min(count, most_named))) {
      named.push_back(fmt::format("{}, {}, by {:.3g}", list.place(i),
                                  format_point(list.points[i], mesh.dim()),
                                  locator.distance(list.points[i])));
    }
    // One mistyped point is no sign of other units.
    const bool blames_units = factor && 2 * located.outside.size() > list.points.size();
    refuse("{}:{}: {} point{} outside the domain: {}{}. The mesh spans {} to {}. {}", list.file,
           list.lines[located.outside[0]], count, count == 1 ? " lies" : "s lie",
           fmt::join(named, "; "), count > most_named ? "; ..." : "",
           format_point(mesh.bounds().lower, mesh.dim()),
           format_point(mesh.bounds().upper, mesh.dim()),
           blames_units ? advice_on_units(*factor, list)
                        : "Correct or remove them, or check the units.");
  }
  // A sensor that the program has placed has no units to get wrong.
  if (factor > 1 && are_sensors && list.lines.back() > PointList::no_line) {
    log.warn(fmt::format(
        "{}: all the points lie close to the origin, and would still be within the mesh's span, {} "
        "to {}, if they were {:g} times as far from it. {}",
        list.file, format_point(mesh.bounds().lower, mesh.dim()),
        format_point(mesh.bounds().upper, mesh.dim()), *factor, advice_on_units(*factor, list)));
  }
  if (located.largest_gap > unremarkable_gap * mesh.bounds().diameter()) {
    log.warn(fmt::format("{}: points up to {:.3g} outside the mesh were moved onto its boundary.",
                         list.file, located.largest_gap));
  }
  return located;
}

}  // namespace eigenbayes::detail
