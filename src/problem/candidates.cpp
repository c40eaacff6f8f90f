#include "problem/candidates.hpp"

#include <cmath>

#include "core/error.hpp"
#include "mesh/cell_map.hpp"
#include "problem/design.hpp"
#include "problem/point_sources.hpp"

namespace eigenbayes::detail {
namespace {

/// By dimension, for a linear model that is read once. Many times, or several linearisations, each
/// halve it.
constexpr std::array usual_candidates{400, 2400, 4000};
/// Readings of an unknown history keep most of their patterns in time, where those of an initial
/// state or a constant have about ten. The search's work grows with the square of that number.
constexpr double discount_for_histories = 4;
constexpr int least_for_each_sensor = 10;
/// A block of all the candidates' readings then takes 130 MB and 1.3 GB.
constexpr double usual_readings = 1e6;
constexpr double most_readings = 1e7;

int default_count(const CasePlan& plan, const SensorPlan& sensors) {
  const UnknownOptions& unknowns = plan.setup.unknowns;
  double count = usual_candidates[plan.domain.dim() - 1];
  if (sensors.schedule.size() > 1)
    count /= unknowns.histories.empty() ? 2 : 2 * discount_for_histories;
  if (!plan.traits.is_linear || !unknowns.numbers.empty()) count /= 2;
  constexpr double least = 100;
  count = std::min(std::max(count, least), usual_readings / sensors.schedule.size());
  return std::max(static_cast<int>(count), least_for_each_sensor * sensors.wanted);
}

/// Each is the farthest from those before it, and the first is the nearest to the middle.
std::vector<Point> spread_subset(const std::vector<Point>& points, int count) {
  Box box;
  for (const Point& x : points) box.include(x);
  const Point middle = 0.5 * (box.lower + box.upper);
  std::vector<Point> subset{
      std::ranges::min(points, {}, [&](auto& x) { return norm(x - middle); })};
  Vector gaps(points.size(), infinity);
  while (std::ssize(subset) < count) {
    for (std::size_t k = 0; k < points.size(); ++k) {
      const Point step = points[k] - subset.back();
      gaps[k] = std::min(gaps[k], inner(step, step));
    }
    subset.push_back(points[std::ranges::max_element(gaps) - gaps.begin()]);
  }
  return subset;
}

/// Some of a mesh's outer facets, on this rank.
class Surface {
 public:
  /// Those with a label that `is_wanted`.
  Surface(const DistributedMesh& mesh, const std::vector<bool>& is_wanted) : mesh_(mesh) {
    const Mesh& cells = mesh.local();
    for (int cell = 0; cell < cells.cell_count(); ++cell) {
      for (int f = 0; f < cells.reference().facet_count(); ++f) {
        const int label = cells.cell_facets(cell)[f];
        if (label != interior_facet && is_wanted[label]) add(cell, cells.reference().facets[f]);
      }
    }
    Vector mine;
    for (const Facet& facet : facets_) mine.push_back(facet.measure);
    for (const double measure : mesh.comm().all_gather<double>(mine)) measure_ += measure;
  }

  double measure() const { return measure_; }

  /// The centres of the facets' parts, which are about this wide, thinned to that spacing.
  std::vector<Point> points(double spacing) const {
    std::vector<Point> mine;
    CellMap map(mesh_.local());
    for (const Facet& facet : facets_) {
      map.select(facet.cell);
      const auto parts = [&](int axis) {
        const double length = facet.lengths[facet.is_triangle ? 0 : axis];
        return std::max(1, static_cast<int>(std::ceil(length / spacing - rounding)));
      };
      const double inset = facet.is_triangle ? 1.0 / 3 : 0.5;
      for (int j = 0; j < parts(1); ++j) {
        for (int i = 0; i < parts(0) - (facet.is_triangle ? j : 0); ++i) {
          mine.push_back(map(facet.origin + (i + inset) / parts(0) * facet.edges[0] +
                             (j + inset) / parts(1) * facet.edges[1])
                             .x);
        }
      }
    }
    std::vector<Point> all = mesh_.comm().all_gather<Point>(mine);
    const double count = std::ceil(measure_ / std::pow(spacing, mesh_.dim() - 1));
    if (static_cast<double>(all.size()) <= allowed_surplus * count) return all;
    return spread_subset(all, static_cast<int>(count));
  }

 private:
  static constexpr double rounding = 1e-9;
  static constexpr double allowed_surplus = 1.5;

  struct Facet {
    int cell = 0;
    Point origin{};  ///< in the reference cell, as are the edges
    std::array<Point, 2> edges{};
    std::array<double, 2> lengths{};
    double measure = 1;
    bool is_triangle = false;
  };

  void add(int cell, const Entity& entity) {
    const Mesh& cells = mesh_.local();
    const std::vector<Point>& corners = cells.reference().vertices;
    Facet& facet = facets_.emplace_back(Facet{cell, corners[entity.vertices[0]]});
    std::array<Point, 2> sides{};
    for (int k = 0; k < entity.dim; ++k) {
      facet.edges[k] = corners[entity.vertices[k + 1]] - facet.origin;
      sides[k] =
          cells.corner(cell, entity.vertices[k + 1]) - cells.corner(cell, entity.vertices[0]);
      facet.lengths[k] = norm(sides[k]);
    }
    if (entity.dim > 0)
      facet.measure = entity.dim == 1 ? facet.lengths[0] : norm(cross(sides[0], sides[1]));
    facet.is_triangle = entity.vertices.size() == 3;
    if (!facet.is_triangle) return;
    facet.measure /= 2;
    facet.lengths[0] = std::sqrt(facet.lengths[0] * facet.lengths[1]);
  }

  const DistributedMesh& mesh_;
  std::vector<Facet> facets_;
  double measure_ = 0;
};

std::vector<Point> on_boundary(const CasePlan& plan, const DistributedMesh& mesh, int count) {
  const std::string& name = plan.setup.placement->boundary;
  const Groups& groups = mesh.local().boundaries;
  // "rest" means what it does in model.boundary.
  std::vector<std::string> names{name};
  if (name != "rest") names.emplace_back("rest");
  for (const BoundaryCondition& condition : plan.setup.model.boundary.conditions) {
    if (name == "rest" && condition.part != name) names.push_back(condition.part);
  }
  std::vector<bool> is_wanted;
  for (const int part :
       match_groups(names, groups, plan.setup.origin("placement.candidates"), "boundary"))
    is_wanted.push_back(part == 0);
  const Surface surface(mesh, is_wanted);
  if (surface.measure() == 0) return {};
  return surface.points(std::pow(surface.measure() / count, 1.0 / std::max(mesh.dim() - 1, 1)));
}

/// A lattice, and the surface at the same spacing: that is where a flux or a wall is seen best.
std::vector<Point> in_body(const CasePlan& plan, const DistributedMesh& mesh, int count) {
  std::vector<Point> points = design_points(mesh, Design::grid, count, plan.inference.seed,
                                            plan.setup.origin("placement.candidates"));
  const double spacing = std::pow(plan.domain.weyl().measure / count, 1.0 / mesh.dim());
  const Surface surface(mesh, std::vector(mesh.local().boundaries.label_count(), true));
  // A thin wall is nearly all surface.
  const double widest = std::pow(surface.measure() / count, 1.0 / std::max(mesh.dim() - 1, 1));
  std::ranges::copy(surface.points(std::max(spacing, widest)), std::back_inserter(points));
  return points;
}

}  // namespace

std::vector<Point> given_candidates(const CasePlan& plan, const DistributedMesh& mesh, int count) {
  const PlacementOptions& options = plan.setup.placement.value();
  if (!options.boundary.empty()) return on_boundary(plan, mesh, count);
  if (!options.candidates) return {};
  PointList list = read_points(*options.candidates, mesh.dim(), plan.context.world);
  locate_all(list, mesh, plan.domain.reach(), false, plan.context.log);
  return std::move(list.points);
}

void add_candidates(const CasePlan& plan, const DistributedMesh& mesh, SensorPlan& sensors,
                    Measurements& data) {
  const PlacementOptions& options = plan.setup.placement.value();
  std::vector<Point> places = options.chosen;
  if (places.empty()) {
    const int count = default_count(plan, sensors);
    std::vector<Point>& all = sensors.candidates = options.candidates || !options.boundary.empty()
                                                       ? given_candidates(plan, mesh, count)
                                                       : in_body(plan, mesh, count);
    plan.context.world.broadcast(all);
    keep_readable_places(all, plan.physics->point_sources(), mesh.dim(), mesh.bounds().diameter());
    const std::string origin = plan.setup.origin("placement.candidates");
    if (std::ssize(all) < sensors.wanted) {
      refuse("{} has {} distinct point{}, too few for {} sensors. Give more, or lower --sensors.",
             origin, all.size(), all.size() == 1 ? "" : "s", sensors.wanted);
    }
    if (const double readings = static_cast<double>(all.size()) * sensors.schedule.size();
        readings > most_readings) {
      refuse(
          "{} has {} points, which placement.times makes {:.0f} readings, and the limit is {:.0f}. "
          "Give fewer of either.",
          origin, all.size(), readings, most_readings);
    }
    places = spread_subset(all, sensors.wanted);
  } else {
    sensors.points.insert(sensors.points.end(), places.begin(), places.end());
    sensors.schedules.resize(sensors.points.size(), sensors.schedule);
  }
  for (int row = 0; row < data.size(); ++row) {
    if (const int added = data.sensor[row] - sensors.existing; added >= 0)
      data.points[row] = places[added];
  }
}

}  // namespace eigenbayes::detail
