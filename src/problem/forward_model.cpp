#include "problem/forward_model.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "core/error.hpp"
#include "fem/integration.hpp"

namespace eigenbayes::detail {
namespace {

/// Even if a field's whole time-stepping error lined up with what the data see best, it would move
/// the posterior by at most this many standard deviations.
constexpr double stepping_shift = 6e-3;
constexpr double loosest_step_tolerance = 1e-5;
/// Where the noise or the field's size is not known beforehand.
constexpr double safe_step_tolerance = 1e-9;
/// A source or a boundary's value may heat its surroundings this many times as much as the sensors.
constexpr double state_over_readings = 10;
/// Responses below these shares of the noise are left out, with known and with unknown scales.
constexpr double negligible_share = 1e-3;
constexpr double safe_negligible_share = 1e-5;
/// Beyond this, products of a field with itself and a matrix overflow.
constexpr double largest_field = 1e100;

}  // namespace

bool reads_itself(const Measurements& data, int row, const UnknownRole& role) {
  if (data.parts.empty() || data.part_of(row).of == "state")
    return role.is_initial && data.times[row] == 0;
  return std::ranges::count(role.read_by, data.experiment_of(row)) > 0;
}

ReadPoints points_read(const Measurements& data, const UnknownRole& role) {
  std::map<Point, double> precision_at;
  for (int i = 0; i < data.size(); ++i) {
    if (reads_itself(data, i, role)) precision_at[data.points[i]] += std::pow(data.sigma[i], -2);
  }
  ReadPoints read;
  for (const auto& [x, precision] : precision_at) {
    read.points.push_back(x);
    read.least_variance = std::min(read.least_variance, 1 / precision);
  }
  return read;
}

Vector evaluate_at(ForwardMap& map, std::span<const double> inputs) {
  Vector readings(map.outputs());
  map.evaluate(as_column(inputs), as_writable_column(readings));
  return readings;
}

ForwardModel::ForwardModel(const Physics& equation, const Discretisation& on,
                           const Measurements& readings, std::span<const Unknown> of,
                           Setting setting)
    : physics(equation),
      discretisation(on),
      data(readings),
      unknowns(of),
      truth(std::move(setting.truth)),
      numbers(std::move(setting.numbers)),
      is_simulation(setting.is_simulation),
      has_unknown_scales_(setting.has_unknown_scales),
      origin_(std::move(setting.origin)) {
  if (has_offset()) draw_on_nodes();
  map_ = bind(on.level, sensors());
  if (truth) true_readings_ = predict_truth(*map_, *truth);
  signal_ = true_readings_;
  if (setting.draws_truth) {
    signal_ = evaluate_at(*map_, inputs_of(*map_, Use::few)(test_draw(0)));
  } else if (!truth) {
    signal_ = on.sensors.entries.select(data.values);
  }
  if (!has_offset()) {
    const double datum = map_->baseline().datum;
    double squares = 0;
    for (const double value : signal_) squares += (value - datum) * (value - datum);
    amplitude_ = std::sqrt(on.grid.space.sum(squares) / data.size());
    if (!physics.traits().is_linear) map_->set_tolerance(step_tolerance());
    return;
  }

  offset_ = central_readings(*map_);
  // Unknowns that may stand anywhere have units of their own, so their readings give their size.
  if (physics.traits().states_its_unknowns) prior_sd_ = amplitude_ = size_of_draws();
  add_scaled(-1, offset_, signal_);
  const double spread = std::sqrt(on.grid.space.sum(dot(signal_, signal_)) / data.size());
  if (spread <= 2 * amplitude_) return;
  amplitude_ = spread;
  map_->set_tolerance(step_tolerance());
}

std::unique_ptr<FieldMap> ForwardModel::bind_answers(Readout readout) const {
  // The time-stepping is set to suit the noise, but a forecast's sd decays far below that.
  constexpr double forecast_tolerance_share = 1e-2;
  const double last_read = std::ranges::max(data.times);
  const bool is_forecast = discretisation.level.space.comm().any(std::ranges::any_of(
      readout.readings, [&](const Readout::Reading& reading) { return reading.time > last_read; }));
  std::unique_ptr<FieldMap> map = bind(discretisation.level, std::move(readout));
  if (is_forecast) map->set_tolerance(forecast_tolerance_share * step_tolerance());
  return map;
}

std::vector<Coefficient> ForwardModel::centres() const {
  std::vector<Coefficient> all;
  for (const Unknown& unknown : unknowns) all.push_back(unknown.centre());
  return all;
}

// An equation's map keeps what it solves for when it is evaluated, and not when it predicts.
Vector ForwardModel::central_readings(FieldMap& map) const {
  if (!physics.traits().states_its_unknowns) return map.predict(centres());
  Vector inputs;
  for (int k = 0; k < std::ssize(unknowns); ++k) {
    std::ranges::copy(values_at(discretisation.mesh, unknowns[k].centre(), map.sites(k)),
                      std::back_inserter(inputs));
  }
  return evaluate_at(map, inputs);
}

Matrix ForwardModel::draws_at(int number, std::span<const Site> sites) const {
  const Unknown& unknown = unknowns[number];
  const auto latent = unknown.latent_at(SiteList::integrated(sites), Use::few).map;
  Matrix z(latent->dimension(), lanes);
  for (int k = 0; k < lanes; ++k)
    z.set_column(k, unknown.test_draw(k, unknown.link == Link::exp, number));
  Matrix draws(latent->size(), lanes);
  latent->evaluate(z, draws);
  apply_link(unknown.link, draws.values());
  Vector centre = latent->offset();
  apply_link(unknown.link, centre);
  add_to_columns(centre, draws, -1);
  return draws;
}

// A field that jumps is taken at the very sites, so that a jump inside a cell shows as an error.
Matrix ForwardModel::draws_for(const FieldMap& map) const {
  Matrix all(map.inputs(), lanes);
  for (int k = 0; k < std::ssize(unknowns); ++k) {
    const Unknown& unknown = unknowns[k];
    const Matrix part = unknown.is_on_body() && unknown.prior->properties().is_continuous
                            ? unknown.space.values_at(map.sites(k), nodal_draws_[k])
                            : draws_at(k, map.sites(k));
    copy(part, all.view().row_range(map.first_input(k), part.rows()));
  }
  return all;
}

void ForwardModel::draw_on_nodes() {
  const Space& space = discretisation.level.space;
  for (int k = 0; k < std::ssize(unknowns) && unknowns[k].is_on_body(); ++k) {
    Matrix& draws = nodal_draws_.emplace_back(space.size(), lanes);
    copy(draws_at(k, space.owned_sites()), draws);
    space.layout().update_ghosts(draws);

    const Vector squares = space.layout().dots(draws, draws);
    const double sum = std::accumulate(squares.begin(), squares.end(), 0.0);
    if (!std::isfinite(largest_field * sum)) {
      refuse(
          "{}: draws of the prior exceed 1e100. Its mean and sd describe the latent field, which "
          "under link = \"exp\" is the logarithm of the unknown. Lower them.",
          origin_(k == 0 && unknowns[k].name == "field" ? "prior.link"
                                                        : "unknown." + unknowns[k].name + ".link"));
    }
    const auto count = static_cast<double>(lanes * space.layout().total());
    prior_sd_ = amplitude_ = std::sqrt(std::max(sum, std::numeric_limits<double>::min()) / count);
  }
}

double ForwardModel::size_of_draws() const {
  Matrix readings(map_->outputs(), lanes);
  map_->apply(draws_for(*map_), readings);
  const double sum = discretisation.grid.space.sum(dot(readings.values(), readings.values()));
  return std::sqrt(std::max(sum, std::numeric_limits<double>::min()) / lanes / data.size());
}

Readout ForwardModel::sensors() const {
  const Located& located = discretisation.sensors;
  std::vector<int> experiments;
  experiments.reserve(located.sites.size());
  for (const int row : located.entries.positions) experiments.push_back(data.experiment_of(row));
  return Readout::at_points(located.sites, located.entries.select(data.times), experiments);
}

Noise ForwardModel::noise() const { return Noise(data.noise_of(discretisation.sensors.entries)); }

Matrix ForwardModel::random_combinations(Purpose purpose, int round, int width) const {
  const Partition& rows = discretisation.sensors.entries;
  Matrix weights(rows.size(), width);
  for (int i = 0; i < rows.size(); ++i)
    Random(0, purpose, rows.positions[i], round).fill_normal(weights.row(i));
  noise().whiten_transposed(weights);
  return weights;
}

std::unique_ptr<FieldMap> ForwardModel::bind(const Level& level, Readout readout) const {
  std::vector<UnknownField> fields;
  for (const Unknown& unknown : unknowns) fields.push_back(unknown.for_physics());
  return bind(level, std::move(readout), std::move(fields));
}

std::unique_ptr<FieldMap> ForwardModel::bind(const Level& level, Readout readout,
                                             std::vector<UnknownField> fields) const {
  if (fields.empty() && !physics.traits().states_its_unknowns) fields.emplace_back();
  std::unique_ptr<FieldMap> map = physics.bind(level, std::move(readout), fields);
  map->set_tolerance(step_tolerance());
  return map;
}

InputMap ForwardModel::inputs_of(const FieldMap& map, Use use) const {
  InputMap inputs;
  for (int k = 0; k < std::ssize(unknowns); ++k) {
    const Link link = unknowns[k].link;
    LatentValues values = unknowns[k].latent_at(
        {map.sites(k), map.pointwise(k),
         link == Link::identity ? SiteList::Remainder::ignored : SiteList::Remainder::estimated},
        use);
    for (double& variance : values.remainder)
      variance *=
          physics.role(k).is_material ? physics.averaging_power(discretisation.mesh.dim()) : 1;
    inputs.add(std::move(values.map), link, values.remainder);
  }
  return inputs;
}

Vector ForwardModel::test_draw(int number) const {
  Vector z;
  for (int k = 0; k < std::ssize(unknowns); ++k) {
    const bool is_nonlinear = physics.traits().states_its_unknowns ? physics.role(k).is_material
                                                                   : !physics.traits().is_linear;
    const Vector part =
        unknowns[k].test_draw(number, unknowns[k].link == Link::exp || is_nonlinear, k);
    z.insert(z.end(), part.begin(), part.end());
  }
  return z;
}

Vector ForwardModel::predict_truth(FieldMap& map, const Truth& values) const {
  const bool is_elsewhere = values.numbers != numbers;
  Vector readings = !is_elsewhere || map.set_numbers(values.numbers) ? map.predict(values.unknowns)
                                                                     : Vector(map.outputs(), NAN);
  if (is_elsewhere) map.set_numbers(numbers);
  if (discretisation.grid.space.any(std::isnan(dot(readings, readings)))) {
    refuse("{} cannot be solved for. Check its sign and its size.",
           origin_(physics.traits().states_its_unknowns ? "truth" : "truth.field"));
  }
  return readings;
}

double ForwardModel::scale_to_signal(Vector readings, double most) const {
  const Comm& comm = discretisation.grid.space;
  // About the mean, unless an offset has been taken away or there are too few readings for one.
  const auto spread = [&](const Vector& values) {
    const double sum = comm.sum(std::accumulate(values.begin(), values.end(), 0.0));
    const double mean = physics.traits().is_linear || data.size() <= 2 ? 0 : sum / data.size();
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return std::sqrt(comm.sum(squares));
  };
  add_scaled(-1, offset_, readings);
  return std::fmin(spread(signal_) / spread(readings), most);
}

double ForwardModel::step_tolerance() const {
  double amplitude = has_unknown_scales_ ? 0 : amplitude_;
  if (physics.traits().states_its_unknowns)
    amplitude = data.values.empty() ? 0 : state_over_readings * spread_of(data.values);
  if (amplitude == 0) return safe_step_tolerance;
  return std::min(loosest_step_tolerance,
                  stepping_shift / (amplitude * std::sqrt(data.total_precision())));
}

double ForwardModel::negligible_response() const {
  return (has_unknown_scales_ ? safe_negligible_share : negligible_share) / amplification();
}

}  // namespace eigenbayes::detail
