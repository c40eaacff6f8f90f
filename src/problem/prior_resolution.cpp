#include "problem/prior_resolution.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "fem/integration.hpp"
#include "mesh/cell_map.hpp"
#include "spectral/fractional_power.hpp"

namespace eigenbayes::detail {
namespace {

/// A sensor sees a wavenumber while the field above it gives this squared signal-to-noise ratio.
constexpr double least_information = 0.3;
/// Away from a sensor its later, wider readings take over, and the nodes may be this share of the
/// distance apart.
constexpr double grading = 0.3;
/// In a solid, nodes may be this many times as far apart. Its sensors leave so much open that the
/// answer moves by under 0.02 sd.
constexpr double leeway_in_a_solid = 1.4;
/// With more sensors than this in different cells, the cells between them need no grading.
constexpr std::size_t most_graded_sensors = 2000;

/// The share of a functional's variance that the mesh may miss.
constexpr double missed_share = 0.03;
/// A weight is resolved by this many nodes across its width.
constexpr double nodes_across_weight = 3;

/// The detail that the nodes miss may add this share of the noise's variance to a reading.
constexpr double allowed_detail = 0.04;
/// A conductivity's mean feels that detail more. The mesh is refined to this share of the
/// allowance, which leaves it within about 0.05 sd of a much finer mesh's.
constexpr double share_for_a_material = 0.25;
/// With this many nodes from one sensor to the next it is small beside what lies between them,
/// however sharp the readings are.
constexpr double nodes_between_sensors = 4;
/// Readings that are weaker than the signal are scaled up to it, by at most this factor.
constexpr double most_scaling = 100;

/// The finest wavenumber that a typical sensor sees after t = 0.
double finest_seen(const Spectrum& spectrum, const DataOutlook& outlook, double diffusivity) {
  const auto information = [&](double k) {
    double precision = 0;
    for (const auto [time, of_all] : outlook.batches)
      precision += time > 0 ? of_all * std::exp(-2 * diffusivity * k * k * time) : 0;
    // Sensors closer than a wavelength pool what they see.
    return spectrum.density(k) * precision *
           std::max(spectrum.modes_below(k) / outlook.sensors, 1 / outlook.weyl.measure);
  };
  constexpr double factor = 1.05;
  constexpr int most_steps = 400;
  double k = outlook.weyl.spacing();
  // Under a large shift the information rises with k at first.
  for (int step = 0; step < most_steps; ++step, k *= factor) {
    if (information(k) < least_information && information(factor * k) <= information(k)) break;
  }
  return k;
}

/// The gradients of a block of random combinations of the whitened readings, by the latent values
/// at the map's sites. The map must have been evaluated at the `values` of its `inputs`.
Matrix random_gradients(const ForwardModel& model, const InputMap& inputs, const Vector& values) {
  const Matrix weights = model.random_combinations(Purpose::test_field, 1, lanes);
  Matrix gradients(model.map().inputs(), lanes);
  model.map().apply_transposed(weights, gradients);
  Vector slopes(values.size());
  inputs.slopes(values, slopes);
  scale_rows(gradients, slopes);
  return gradients;
}

}  // namespace

double node_spacing(const Space& space, int cell) {
  return cell_width(space.mesh(), cell) / space.degree();
}

Vector oversize_at_sensors(const Discretisation& on, const Spectrum& spectrum,
                           const DataOutlook& outlook, const Coefficient& diffusivity,
                           std::span<const double> times) {
  const Space& space = on.level.space;
  const Mesh& mesh = on.mesh.local();
  const double leeway = mesh.dim() == 3 ? leeway_in_a_solid : 1;
  struct Need {
    Point x;
    double spacing;
  };
  std::vector<Need> needs;
  Vector oversize(mesh.cell_count());
  std::map<int, double> spacing_for;  // by the diffusivity, in steps of a tenth
  on.grid.space.together([&] {
    for (int i = 0, cell = -1; i < on.sensors.entries.size(); ++i) {
      const Site& site = on.sensors.sites[i];
      if (times[on.sensors.entries.positions[i]] == 0 ||
          (!needs.empty() && needs.back().x == site.x))
        continue;
      const auto step = static_cast<int>(std::floor(10 * std::log(diffusivity.at(site))));
      const auto [entry, is_new] = spacing_for.try_emplace(step);
      if (is_new)
        entry->second =
            spectrum.resolved_phase / finest_seen(spectrum, outlook, std::exp(step / 10.0));
      oversize[site.cell] =
          std::max(oversize[site.cell], node_spacing(space, site.cell) / leeway / entry->second);
      if (std::exchange(cell, site.cell) != site.cell) needs.push_back({site.x, entry->second});
    }
  });
  needs = on.grid.space.all_gather<Need>(needs);
  if (needs.size() > most_graded_sensors) return oversize;

  CellMap map(mesh);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    map.select(cell);
    const Point centre = map(mesh.reference().centre()).x;
    const double spacing = node_spacing(space, cell) / leeway;
    for (const Need& need : needs)
      oversize[cell] = std::max(oversize[cell],
                                spacing / std::max(need.spacing, grading * norm(need.x - centre)));
  }
  return oversize;
}

SeenDetail seen_detail(const Spectrum& spectrum, const DataOutlook& outlook, int parameters,
                       const Measurements& data, const UnknownRole& role) {
  SeenDetail seen{outlook.weyl.wavenumber(parameters), 0, data.points};
  if (!role.is_initial) return seen;
  if (const ReadPoints read = points_read(data, role); !read.points.empty())
    seen.at_sensors = spectrum.wavenumber_with(read.least_variance);
  if (const std::optional<double> diffusivity = outlook.diffusivity())
    seen.at_sensors = std::max(seen.at_sensors, finest_seen(spectrum, outlook, *diffusivity));
  return seen;
}

double SeenDetail::at(const Point& x) const {
  if (at_sensors <= anywhere) return anywhere;
  double nearest = infinity;
  for (const Point& sensor : sensors) nearest = std::min(nearest, norm(sensor - x));
  return std::clamp(1 / nearest, anywhere, at_sensors);
}

// It is a multiple of that detail's standard deviation: 1.8 for a Brownian path (Asmussen, Glynn
// and Pitman 1995), and as measured on ever finer meshes about 1.5 for a field with one derivative.
double rise_by_detail(const Spectrum& spectrum, double spacing) {
  const double factor = spectrum.alpha - spectrum.dim / 2.0 < 1 ? 2 : 1.5;
  return factor * std::sqrt(spectrum.variance_above(std::numbers::pi / spacing));
}

void add_oversize_for_extremes(const Space& space, const Spectrum& spectrum, const SeenDetail& seen,
                               std::span<const FunctionalOptions> functionals, int unknown,
                               Vector& oversize) {
  // With this share of the variance that the readings leave, the rise is a fifth of a peak's sd.
  constexpr double unresolved_share = 0.01;
  constexpr std::array affordable_nodes{2000.0, 6000.0, 6000.0};  // by dimension
  const Mesh& mesh = space.mesh().local();
  const double wanted = std::max(
      std::numbers::pi /
          spectrum.wavenumber_with(unresolved_share * spectrum.variance_above(seen.anywhere)),
      std::pow(space.mesh().measure() / affordable_nodes[mesh.dim() - 1], 1.0 / mesh.dim()));
  oversize.resize(mesh.cell_count());
  for (const FunctionalOptions& functional : functionals) {
    if (!functional.is_extreme() || !functional.is_of_field(unknown)) continue;
    sample_field(space, bind(functional.weight, mesh), [&](const FieldSamples& samples) {
      for (std::size_t q = 0; q < samples.values.size(); ++q) {
        const int cell = samples.sites[q].cell;
        if (samples.values[q] > 0)
          oversize[cell] = std::max(oversize[cell], node_spacing(space, cell) / wanted);
      }
    });
  }
}

// The posterior variance of a narrow weight is at least the prior's above what the data see there.
void add_oversize_at_weights(const Space& space, const Spectrum& spectrum, const SeenDetail& seen,
                             std::span<const FunctionalOptions> functionals, int unknown,
                             Vector& oversize) {
  const Mesh& mesh = space.mesh().local();
  oversize.resize(mesh.cell_count());
  const auto harmless_spacing = [&](double wavenumber) {
    return spectrum.resolved_phase /
           spectrum.wavenumber_with(missed_share * spectrum.variance_above(wavenumber));
  };
  double widest = 0;
  for (int cell = 0; cell < mesh.cell_count(); ++cell)
    widest = std::max(widest, node_spacing(space, cell));
  if (space.comm().max(widest) <= harmless_spacing(std::max(seen.anywhere, seen.at_sensors)))
    return;

  for (const FunctionalOptions& functional : functionals) {
    if (!functional.is_of_field(unknown)) continue;
    const Coefficient weight = bind(functional.weight, mesh);
    if (weight.constant_by_region) continue;
    Vector squares(mesh.cell_count());
    std::vector<Point> moments(mesh.cell_count());
    double sum = 0;
    sample_field(space, weight, [&](const FieldSamples& samples) {
      for (std::size_t q = 0; q < samples.values.size(); ++q) {
        const Site& site = samples.sites[q];
        const double square = samples.weights[q] * samples.values[q] * samples.values[q];
        sum += samples.weights[q] * std::abs(samples.values[q]);
        squares[site.cell] += square;
        moments[site.cell] = moments[site.cell] + square * site.x;
      }
    });
    const double total = space.comm().sum(std::accumulate(squares.begin(), squares.end(), 0.0));
    const double width = std::pow(std::pow(space.comm().sum(sum), 2) / total, 1.0 / mesh.dim());
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      const double spacing = node_spacing(space, cell);
      if (!(squares[cell] > missed_share * total) || spacing * nodes_across_weight <= width)
        continue;
      const double harmless = harmless_spacing(seen.at((1 / squares[cell]) * moments[cell]));
      oversize[cell] =
          std::max(oversize[cell], spacing / std::max(harmless, width / nodes_across_weight));
    }
  }
}

// At a draw, since at the mean a conductivity does nothing to a state that is uniform.
double total_information(const ForwardModel& model, int unknown) {
  FieldMap& map = model.map();
  const InputMap inputs = model.inputs_of(map, Use::few);
  const Vector values = inputs(model.test_draw(0));
  evaluate_at(map, values);
  const Matrix gradients = random_gradients(model, inputs, values);
  const auto& sites = map.sites(unknown);
  const auto field = model.unknowns[unknown].latent_at(SiteList::integrated(sites), Use::few).map;
  Matrix slopes(field->dimension(), lanes);
  field->apply_transposed(
      gradients.view().row_range(map.first_input(unknown), static_cast<int>(sites.size())), slopes);
  model.discretisation.grid.space.sum_in_place(slopes.values());
  return dot(slopes.values(), slopes.values()) / lanes;
}

// The detail is nearly independent from node to node, so each site adds its variance times the
// square of its part in a reading. Random combinations of the whitened readings estimate that for
// them all.
double add_unresolved_detail(const ForwardModel& model, int unknown, ErrorEstimate& error) {
  const Space& space = model.discretisation.level.space;
  const Spectrum& spectrum = model.unknowns[unknown].spectrum.value();
  FieldMap& map = model.map();
  const InputMap inputs = model.inputs_of(map, Use::few);
  const Vector values = inputs(Vector(inputs.dimension()));
  const double scale = model.scale_to_signal(evaluate_at(map, values), most_scaling);
  const Matrix gradients = random_gradients(model, inputs, values);

  const int dim = space.mesh().dim();
  const double between = std::pow(space.mesh().measure() / model.data.size(), 1.0 / dim);
  const Vector squares = row_squares(gradients.view().row_range(
      map.first_input(unknown), static_cast<int>(map.sites(unknown).size())));
  Vector indicators(space.mesh().local().cell_count());
  double widest = 0;
  for (std::size_t s = 0; s < squares.size(); ++s) {
    const int cell = map.sites(unknown)[s].cell;
    const double spacing = node_spacing(space, cell);
    widest = std::max(widest, spacing);
    if (spacing * nodes_between_sensors > between && std::isfinite(squares[s]))
      indicators[cell] += squares[s] * spectrum.variance_above(std::numbers::pi / spacing);
  }
  const double excess =
      scale * scale * space.comm().sum(std::accumulate(indicators.begin(), indicators.end(), 0.0)) /
      lanes / model.data.size() / allowed_detail;
  const bool is_material = model.physics.role(unknown).is_material;
  // No refinement need go further than to the spacing at which the detail stops counting.
  const double most =
      std::pow(space.comm().max(widest) * nodes_between_sensors / between, space.degree());
  error.include(is_material ? std::min(excess / share_for_a_material, most) : excess, indicators,
                space.comm());
  return excess;
}

}  // namespace eigenbayes::detail
