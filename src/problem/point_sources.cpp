#include "problem/point_sources.hpp"

#include <set>

#include "core/error.hpp"
#include "fem/integration.hpp"

namespace eigenbayes::detail {
namespace {

/// Of the domain's diameter. It is far less than a well's radius is of any aquifer.
constexpr double same_place = 1e-7;
/// A source that moves may pass any sensor, and is not followed more closely than this share.
constexpr double closest_pass = 3e-3;

bool is_at(const PlacedSource& source, const Point& x, int dim, double diameter) {
  return dim > 1 && !source.moves && norm(x - source.x) <= same_place * diameter;
}

}  // namespace

void refuse_readings_at_sources(std::span<const PlacedSource> sources, const DistributedMesh& mesh,
                                const Measurements& data, const PointList* probes) {
  const auto check = [&](const PlacedSource& source, const PointList& list, int row) {
    if (!is_at(source, list.points[row], mesh.dim(), mesh.bounds().diameter())) return;
    refuse(
        "{}: the point {} lies on the point source of {}, where the state is infinite. Move it out "
        "by the well's or the heater's radius, or leave it out.",
        list.origin(row), format_point(source.x, mesh.dim()), source.origin);
  };
  const std::vector<int> rows = sources.empty() ? std::vector<int>() : data.sensor_rows();
  for (const PlacedSource& source : sources) {
    for (const int row : rows) {
      if (data.experiment_of(row) == source.experiment) check(source, data, row);
    }
    for (int k = 0; probes != nullptr && source.is_shown && k < probes->size(); ++k)
      check(source, *probes, k);
  }
}

void refuse_extreme_at_sources(std::span<const PlacedSource> sources, const DistributedMesh& mesh,
                               const FunctionalOptions& functional) {
  if (sources.empty() || mesh.dim() == 1) return;
  const Coefficient weight = bind(functional.weight, mesh.local());
  const Locator locator(mesh);
  for (const PlacedSource& source : sources) {
    if (!source.is_shown) continue;
    const Vector values =
        values_at(mesh, weight, locator.locate({&source.x, 1}, {mesh.bounds().diameter()}).sites);
    if (!mesh.comm().any(!values.empty() && values[0] > 0)) continue;
    refuse(
        "{} is a point source, where the state is infinite, and the functional \"{}\" seeks its "
        "extreme there. Give that a weight which is 0 within the well's or the heater's radius.",
        source.origin, functional.name);
  }
}

void keep_readable_places(std::vector<Point>& places, std::span<const PlacedSource> sources,
                          int dim, double diameter) {
  std::set<Point> seen;
  std::erase_if(places, [&](const Point& x) {
    return !seen.insert(x).second || std::ranges::any_of(sources, [&](const PlacedSource& source) {
      return source.is_shown && is_at(source, x, dim, diameter);
    });
  });
}

void add_oversize_at_sources(std::span<const PlacedSource> sources, const DistributedMesh& mesh,
                             const Measurements& data, Vector& oversize) {
  if (sources.empty()) return;
  const Mesh& cells = mesh.local();
  const std::vector<int> rows = data.sensor_rows();
  std::vector<Box> boxes(cells.cell_count());
  for (int cell = 0; cell < cells.cell_count(); ++cell) {
    for (const Point& node : cells.cell_nodes(cell)) boxes[cell].include(node);
  }
  oversize.resize(cells.cell_count());
  for (const PlacedSource& source : sources) {
    if (mesh.dim() == 1 && !source.moves) continue;  // The mesh is cut there.
    double nearest = infinity;
    for (const int row : rows) {
      if (data.experiment_of(row) == source.experiment)
        nearest = std::min(nearest, norm(data.points[row] - source.x));
    }
    nearest =
        std::max(nearest, (source.moves ? closest_pass : same_place) * mesh.bounds().diameter());
    for (int cell = 0; cell < cells.cell_count(); ++cell) {
      const double allowed =
          std::max(nearest / 2, 4 * std::sqrt(boxes[cell].squared_distance(source.x)));
      oversize[cell] = std::max(oversize[cell], cells.cell_size(cell) / allowed);
    }
  }
}

}  // namespace eigenbayes::detail
