#include "fem/unseen_variation.hpp"

#include <numeric>

#include "fem/field_sampler.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The points of two degrees disagree on a peak of less than this sharpness, so it is not unseen.
constexpr double broad_peak = 3;

std::vector<CellOrFacet> cells_with_narrow_features(const DistributedMesh& mesh,
                                                    const Coefficient& field) {
  std::vector<CellOrFacet> cells = cells_with_features(mesh, field);
  PatchProbe probe(mesh.local(), field);
  const Patch whole = Patch::of(mesh.local().reference(), Patch::whole_cell);
  std::erase_if(cells, [&](const CellOrFacet& place) {
    probe.select(place.cell);
    return std::ranges::all_of(probe.enclose(whole).features, [](const Feature& feature) {
      return feature.kind == Feature::Kind::peak && feature.sharpness < broad_peak;
    });
  });
  return cells;
}

/// For each cell, the largest of the values of the cells with which it shares a vertex.
Vector largest_nearby(const Space& linear, const Vector& by_cell) {
  Vector at_vertices(linear.size(), -infinity);
  for (int cell = 0; cell < std::ssize(by_cell); ++cell) {
    for (const int v : linear.cell_nodes(cell))
      at_vertices[v] = std::max(at_vertices[v], by_cell[cell]);
  }
  linear.layout().max_shared(at_vertices);
  Vector nearby = by_cell;
  for (int cell = 0; cell < std::ssize(by_cell); ++cell) {
    for (const int v : linear.cell_nodes(cell))
      nearby[cell] = std::max(nearby[cell], at_vertices[v]);
  }
  return nearby;
}

/// For each cell, a value that the field exceeds only in a feature thinner than the cells. The
/// means nearby reach at least half-way up any other.
Vector thin_thresholds(const Space& linear, const Vector& means) {
  const Vector most = largest_nearby(linear, means);
  const Vector minus_least = largest_nearby(linear, combine(Vector(means.size()), -1, means));
  return combine(minus_least, 2, most);
}

}  // namespace

UnseenVariation unseen_variation(const DistributedMesh& mesh, const Coefficient& field,
                                 const Quadrature& rule) {
  const Comm& comm = mesh.comm();
  const int cells = mesh.local().cell_count();
  UnseenVariation unseen{Vector(cells)};
  const std::vector<CellOrFacet> rough = cells_with_narrow_features(mesh, field);
  if (!comm.any(!rough.empty())) return unseen;

  Vector assembled(cells);  // each cell's mean by the rule
  std::vector<Interval> seen(cells);
  PatchProbe probe(mesh.local(), field);
  const Patch whole = Patch::of(mesh.local().reference(), Patch::whole_cell);
  comm.together([&] {
    FieldSamples samples;
    for (int cell = 0; cell < cells; ++cell) {
      probe.select(cell);
      assembled[cell] = probe.sample(whole, rule, samples);
      seen[cell] = {std::ranges::min(samples.values), std::ranges::max(samples.values)};
    }
  });

  // The weights and values of the rough cells are kept, as the thresholds need all their means.
  const Space linear(mesh, 1);
  std::vector<Vector> weights(cells);
  std::vector<Vector> values(cells);
  sample_field(linear, field, rough, Integrand::product, [&](const FieldSamples& samples) {
    std::ranges::copy(samples.weights, std::back_inserter(weights[samples.cell()]));
    std::ranges::copy(samples.values, std::back_inserter(values[samples.cell()]));
  });
  Vector means = assembled;
  for (const auto [cell, facet] : rough) {
    means[cell] = dot(weights[cell], values[cell]) /
                  std::accumulate(weights[cell].begin(), weights[cell].end(), 0.0);
  }
  const Vector& measures = mesh.cell_measures();
  const double integral = comm.sum(dot(means, measures));
  const Vector thresholds = thin_thresholds(linear, means);

  double largest = 0;
  for (const auto [cell, facet] : rough) {
    double above = 0;
    double of_inverse = 0;
    for (std::size_t q = 0; q < values[cell].size(); ++q) {
      above += weights[cell][q] * std::max(values[cell][q] - thresholds[cell], 0.0);
      of_inverse += weights[cell][q] / values[cell][q];
    }
    unseen.blurred += (means[cell] - measures[cell] / of_inverse) * measures[cell] / integral;
    // A point that happens to lie in a thin feature is as wrong as none.
    const double error = std::abs(means[cell] - assembled[cell]) * measures[cell];
    const double thin = seen[cell].upper > thresholds[cell] ? error : std::min(error, above);
    const double beyond =
        std::max({0.0, means[cell] - seen[cell].upper, seen[cell].lower - means[cell]});
    unseen.by_cell[cell] = std::max(thin, beyond * measures[cell]) / integral;
    unseen.total += unseen.by_cell[cell];
    unseen.thin += thin / integral;
    if (unseen.by_cell[cell] <= largest) continue;
    largest = unseen.by_cell[cell];
    probe.select(cell);
    unseen.worst = probe.site(whole.shape->centre()).x;
  }
  unseen.total = comm.sum(unseen.total);
  unseen.thin = comm.sum(unseen.thin);
  unseen.blurred = comm.sum(unseen.blurred);
  const bool has_worst = largest == comm.max(largest);
  comm.broadcast(unseen.worst, static_cast<int>(comm.min(has_worst ? comm.rank() : comm.size())));
  return unseen;
}

}  // namespace eigenbayes::detail
