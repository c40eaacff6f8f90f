#include "problem/outputs.hpp"

#include <numeric>

#include "fem/assembly.hpp"
#include "fem/field_rule.hpp"
#include "fem/integration.hpp"
#include "priors/series.hpp"

namespace eigenbayes::detail {
namespace {

/// From the mean on the body. With g the mean less the centre, and t the truth less the centre, the
/// square is |t|^2 - 2 (t, g) + |g|^2, which takes no integral of the truth each time.
std::function<double(const Vector&)> body_error(const Unknown& unknown, const Coefficient& truth) {
  const Space& space = unknown.space;
  const FieldRule rule(space, unknown.is_continuous);
  const Coefficient centre = rule.is_nodal() ? unknown.centre() : truth;
  const Vector reference = values_at(space.mesh(), centre, rule.sites());
  if (!rule.is_nodal()) {
    return [&space, reference,
            weights = rule.weights_for(Coefficient::constant(1))](const Vector& mean) {
      Vector gap = combine(std::span(mean).last(reference.size()), -1, reference);
      for (double& value : gap) value *= value;
      return std::sqrt(space.comm().sum(dot(gap, weights)));
    };
  }
  return [&space, reference, of_truth = load_and_norm(space, truth - centre),
          mass = assemble(space, Form::mass, Coefficient::constant(1))](const Vector& mean) {
    Vector gap = combine(mean, -1, reference);
    gap.resize(space.size());
    space.layout().update_ghosts(as_writable_column(gap));
    Vector weighted(space.size());
    space.pattern().multiply(mass, as_column(gap), as_writable_column(weighted));
    const auto& [load, squared] = of_truth;
    return std::sqrt(
        std::max(squared + space.comm().sum(dot(gap, weighted) - 2 * dot(gap, load)), 0.0));
  };
}

/// The same from the coefficients of an orthonormal basis, which takes no integral each time.
std::function<double(const Vector&)> series_error(const Unknown& unknown, const Series& series,
                                                  const Coefficient& truth, const Comm& world) {
  const TallMatrix& basis = series.basis.vectors;
  auto [load, squared] = load_and_norm(unknown.space, truth - unknown.mean);
  unknown.space.layout().sum_shared(as_writable_column(load));
  Vector exact =
      product(basis.local().view().col_range(0, series.modes),
              std::span(load).subspan(basis.share().begin, basis.share().size()), Op::transposed);
  world.sum_in_place(exact);
  const double beyond = std::max(squared - dot(exact, exact), 0.0);
  return [exact, beyond](const Vector& coefficients) {
    const Vector gap = combine(coefficients, -1, exact);
    return std::sqrt(dot(gap, gap) + beyond);
  };
}

}  // namespace

Recording Outputs::recording() const {
  Recording all{.stored = {{{"coefficients", "mode", coefficients.entries.total, monitored, 0,
                             monitored_spacing},
                            &coefficients}},
                .has_snapshots = sections.has_value()};
  if (probes) {
    const int count = probes->field.entries.total;
    all.stored.push_back({{"probes", "probe", count, count}, &probes->field});
  }
  for (const Functionals::Entry& entry : functionals.entries)
    all.stored.push_back({{entry.name}, &functionals.quantities[entry.quantity], entry.entry});
  for (const ExtremeOutput& extreme : extremes) {
    const Functionals::Entry& entry = functionals.entries[extreme.entry];
    const Quantity& quantity = functionals.quantities[entry.quantity];
    all.stored.push_back(
        {{entry.name + "_place", entry.name + "_axis", quantity.entries.total - 1, 0},
         &quantity,
         1});
  }
  const auto store = [&](const std::string& name, const char* axis, const Quantity& quantity) {
    all.stored.push_back(
        {{name, name + axis, quantity.entries.total, quantity.entries.total}, &quantity});
  };
  for (const HistoryOutput& history : histories) store(history.name, "_time", history.values);
  if (states) store("states", "_row", states->state);
  for (const FurtherField& field : further_fields) {
    if (field.probes) store(field.name, "_probe", field.probes->field);
  }
  if (sections) all.averaged.push_back(&sections->field);
  if (body) all.averaged.push_back(&body->field);
  for (const FurtherField& field : further_fields) all.averaged.push_back(&field.body.field);
  if (state_maps) all.averaged.push_back(&state_maps->state);
  for (const ExtremeOutput& extreme : extremes) {
    if (extreme.map) all.averaged.push_back(&*extreme.map);
  }
  if (list) all.averaged.push_back(&*list);
  if (readings && !is_brief && !mean_readings) all.averaged.push_back(&readings->quantity);
  return all;
}

Partition node_entries(const Space& space) {
  const Layout& layout = space.layout();
  Partition nodes{layout.comm(), std::vector<int>(layout.owned()),
                  static_cast<int>(layout.total())};
  std::iota(nodes.positions.begin(), nodes.positions.end(), layout.first());
  return nodes;
}

PointsOutput at_points(const Unknown& unknown, std::vector<Point> points, const Located& located,
                       const std::optional<Coefficient>& truth, Use use) {
  return {std::move(points), located.outside, unknown.at_points(located, use),
          truth ? located.entries.gather(values_at(unknown.space.mesh(), *truth, located.sites))
                : Vector()};
}

BodyOutput on_body(const Unknown& unknown, Use use, SiteList::Remainder remainder) {
  const Layout& layout = unknown.space.layout();
  std::vector<Site> sites = unknown.space.owned_sites();
  if (!unknown.is_continuous) {
    const FieldRule rule(unknown.space, false);
    sites.insert(sites.end(), rule.sites().begin(), rule.sites().end());
  }
  // All nodes come before all Gauss points, so that the order does not depend on the partition.
  const std::int64_t gauss_points = std::ssize(sites) - layout.owned();
  Partition entries{layout.comm(), std::vector<int>(sites.size()),
                    static_cast<int>(layout.total() + layout.comm().sum(gauss_points))};
  const auto first_gauss_point = entries.positions.begin() + layout.owned();
  std::iota(entries.positions.begin(), first_gauss_point, layout.first());
  std::iota(first_gauss_point, entries.positions.end(),
            layout.total() + layout.comm().offset(gauss_points));
  Quantity field = unknown.on_nodes(sites, std::move(entries), use, remainder);
  return {std::move(sites), std::move(field)};
}

void add_coefficients_and_error(Outputs& outputs, const Unknown& unknown, int dimension,
                                const std::optional<Coefficient>& truth, const Comm& world) {
  const Prior& prior = *unknown.prior;
  const Vector& scales = prior.properties().coefficient_scales;
  outputs.coefficient_scales.assign(scales.begin(), scales.begin() + prior.properties().shown);
  outputs.coefficients =
      Quantity::whole(std::make_shared<LeadingCoordinates>(dimension, outputs.coefficient_scales));
  outputs.monitored = prior.properties().monitored;
  if (!truth) return;

  const double truth_norm = l2_norm(unknown.space, *truth);
  const bool coefficients_tell_all = prior.series() != nullptr && unknown.link == Link::identity &&
                                     prior.properties().shown == dimension;
  if (outputs.is_brief && coefficients_tell_all) {
    outputs.error = {&outputs.coefficients, series_error(unknown, *prior.series(), *truth, world),
                     truth_norm};
    return;
  }
  outputs.error = {&outputs.body.value().field, body_error(unknown, *truth), truth_norm};
}

}  // namespace eigenbayes::detail
