#include "physics/readout.hpp"

#include <numeric>

#include "fem/integration.hpp"

namespace eigenbayes::detail {

Readout Readout::at_points(std::span<const Site> sites, std::span<const double> times,
                           std::span<const int> experiments) {
  std::vector<int> order(sites.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place = [&](int row) {
    return std::tuple(sites[row].cell, sites[row].x, experiments.empty() ? 0 : experiments[row]);
  };
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return place(a) < place(b); });
  Readout readout{.readings = std::vector<Reading>(sites.size())};
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k == 0 || place(order[k]) != place(order[k - 1])) {
      readout.points.push_back(sites[order[k]]);
      if (!experiments.empty()) readout.experiments.push_back(experiments[order[k]]);
    }
    readout.readings[order[k]] = {static_cast<int>(readout.points.size()) - 1, times[order[k]]};
  }
  return readout;
}

void Readout::add_integral(Coefficient weight, double time) {
  readings.push_back({form_count(), time});
  weights.push_back(std::move(weight));
}

SparseRows Readout::forms(const Space& space, std::span<const int> wanted) const {
  std::vector<Site> sites;
  for (const int form : wanted) {
    if (is_point(form)) sites.push_back(points[form]);
  }
  SparseRows rows = space.evaluation(sites);
  for (const int form : wanted.subspan(sites.size())) {
    const Vector load = local_load(space, weight_of(form));
    for (int node = 0; node < space.size(); ++node) {
      if (load[node] != 0) rows.add(node, load[node]);
    }
    rows.end_row();
  }
  return rows;
}

SparseRows Readout::form_of_each_reading(const Space& space) const {
  std::vector<int> all(form_count());
  std::iota(all.begin(), all.end(), 0);
  const SparseRows distinct = forms(space, all);
  SparseRows rows;
  for (const Reading& reading : readings) {
    const std::int64_t end = distinct.pattern.row_start[reading.form + 1];
    for (std::int64_t k = distinct.pattern.row_start[reading.form]; k < end; ++k)
      rows.add(distinct.pattern.columns[k], distinct.values[k]);
    rows.end_row();
  }
  return rows;
}

}  // namespace eigenbayes::detail
