#include "problem/state_points.hpp"

#include "problem/point_sources.hpp"

namespace eigenbayes::detail {

StateReadout::StateReadout(const Vector& times, std::span<const Site> sites,
                           const Partition& entries)
    : readout{.points = {sites.begin(), sites.end()}},
      rows{entries.comm, {}, entries.total * static_cast<int>(times.size())} {
  for (int k = 0; k < std::ssize(times); ++k) {
    for (int form = 0; form < entries.size(); ++form) {
      readout.readings.push_back({form, times[k]});
      rows.positions.push_back(k * entries.total + entries.positions[form]);
    }
  }
}

std::vector<Point> state_points(const CasePlan& plan) {
  constexpr int most_sensors = 100;
  if (plan.command != Command::run || plan.state_times().empty()) return {};
  if (plan.probes.size() > 0) return plan.probes.points;
  const Measurements& data = *plan.data;
  std::vector<Point> places;
  for (const int row : data.sensor_rows()) places.push_back(data.points[row]);
  if (!data.parts.empty()) {  // One experiment's sensor may be another's, or its well.
    keep_readable_places(places, plan.physics->point_sources(), plan.domain.dim(),
                         plan.domain.diameter());
  }
  return std::ssize(places) <= most_sensors ? places : std::vector<Point>();
}

std::vector<Site> locate_nearest(const DistributedMesh& mesh, const Point& place) {
  return Locator(mesh).locate({&place, 1}, {.distance = mesh.bounds().diameter()}).sites;
}

Located locate_again(const Locator& locator, std::span<const Point> points, const Domain& domain) {
  constexpr double allowance = 1.01;  // for a boundary that has moved a little
  return locator.locate(points, {.distance = allowance * domain.reach()});
}

}  // namespace eigenbayes::detail
