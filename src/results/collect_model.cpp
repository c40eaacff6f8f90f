#include "results/collect_model.hpp"

#include <fmt/format.h>

#include "fem/integration.hpp"

namespace eigenbayes::detail {

void add_model(const InverseProblem& problem, MeshFields& fields, Results& results) {
  if (!problem.model) return;
  const Space& space = problem.discretisation->level.space;
  const int dim = space.mesh().dim();
  // At the cells' own points, since a velocity need not exist on the boundary.
  const Mesh& mesh = space.mesh().local();
  std::vector<Site> sites = space.owned_sites();
  CellMap map(mesh);
  for (Site& site : sites) {
    constexpr double inwards = 1e-6;
    site.xi = site.xi + inwards * (mesh.reference().centre() - site.xi);
    map.select(site.cell);
    site.x = map(site.xi).x;
  }
  for (int k = 0; const Coefficient& along : problem.physics->velocity(mesh))
    fields.add(space, fmt::format("velocity_{}", "xyz"[k++]),
               values_at(space.mesh(), along, sites));

  const std::vector<PlacedSource> sources = problem.physics->point_sources();
  if (sources.empty()) return;
  std::vector<Point> places;
  for (const PlacedSource& source : sources) {
    places.push_back(source.x);
    results.labels["sources/experiment"].push_back(source.name);
    results.indices["sources/is_unknown"].push_back(source.moves ? 1 : 0);
  }
  results.arrays.push_back(named_array("sources/points", places, dim));
}

void add_experiments(const Measurements& data, Results& results) {
  for (int k = 0; const Measurements::Part& part : data.parts) {
    std::vector<int>& of_rows = results.indices["data/experiment"];
    of_rows.insert(of_rows.end(), part.table->size(), k++);
    results.labels["data/experiment_names"].push_back(part.name);
    results.labels["data/experiment_reads"].push_back(part.of);
  }
}

}  // namespace eigenbayes::detail
