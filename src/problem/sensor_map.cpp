#include "problem/sensor_map.hpp"

#include <cmath>

#include "core/error.hpp"

namespace eigenbayes::detail {

SensorMap::SensorMap(const ForwardModel& model, std::shared_ptr<const SensorPlan> plan,
                     const Domain& domain)
    : plan_(std::move(plan)) {
  const Discretisation& on = model.discretisation;
  Readout readout;
  NoiseModel noise{.offset = model.data.offset, .correlation_time = model.data.correlation_time};
  const Locator locator(on.mesh);
  const auto locate = [&](const std::vector<Point>& points) {
    Located found = locator.locate(points, {.distance = 2 * domain.reach()});
    if (!found.outside.empty())
      fail("refining the mesh lost the place {}",
           format_point(points[found.outside[0]], domain.dim()));
    return found;
  };
  const auto add = [&](const Site& site, const Schedule& schedule) {
    const auto form = static_cast<int>(readout.points.size());
    readout.points.push_back(site);
    for (const double time : schedule.times) readout.readings.push_back({form, time});
    noise.times.insert(noise.times.end(), schedule.times.begin(), schedule.times.end());
    noise.sigma.insert(noise.sigma.end(), schedule.sigma.begin(), schedule.sigma.end());
    noise.sensor.resize(noise.times.size(), form);
  };

  std::vector<int> first_row{0};
  for (const Schedule& schedule : plan_->schedules)
    first_row.push_back(first_row.back() + schedule.size());
  settled_rows_ = {on.grid.space, {}, first_row.back()};
  const Located settled = locate(plan_->points);
  for (int k = 0; k < settled.entries.size(); ++k) {
    const int sensor = settled.entries.positions[k];
    add(settled.sites[k], plan_->schedules[sensor]);
    for (int row = first_row[sensor]; row < first_row[sensor + 1]; ++row)
      settled_rows_.positions.push_back(row);
  }
  const Located offered = locate(plan_->candidates);
  for (const Site& site : offered.sites) add(site, plan_->schedule);
  candidates_ = offered.entries;
  noise_ = Noise(noise);
  map_ = model.bind(on.level, std::move(readout));
}

Combinations SensorMap::combinations(Part part) const {
  return [this, part](int round, int width) {
    Matrix weights(map_->outputs(), width);
    const bool is_settled = part == Part::settled;
    const Partition& items = is_settled ? settled_rows_ : candidates_;
    const int first = is_settled ? 0 : settled_rows_.size();
    const int rows = is_settled ? 1 : plan_->schedule.size();
    for (int k = 0; k < items.size(); ++k) {
      Random(is_settled ? 2 : 3, Purpose::range_finder, items.positions[k], round)
          .fill_normal(weights.view().row_range(first + k * rows, rows).values());
    }
    const double factor = is_settled ? 1 : std::sqrt(1.0 * plan_->wanted / items.total);
    for (double& weight : weights.values()) weight *= factor;
    noise_.whiten_transposed(weights);
    return weights;
  };
}

void close_for_candidates(OpenPrior& prior, int unknown, const SensorMap& sensors,
                          const TailViewers& viewers, Log& log) {
  for (const SensorMap::Part part : {SensorMap::Part::settled, SensorMap::Part::candidates}) {
    if (part == SensorMap::Part::settled && sensors.plan().existing == 0) continue;
    add_directions_seen(prior, unknown, viewers.model, sensors.map(), sensors.combinations(part),
                        sensors.plan().useful_directions(), log);
  }
  add_output_directions(prior, unknown, viewers, log);
  prior.close();
}

}  // namespace eigenbayes::detail
