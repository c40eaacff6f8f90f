#include "problem/forward_model.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// Even if a field's whole time-stepping error lined up with what the data see best, it would move
/// the posterior by at most this many standard deviations.
constexpr double stepping_shift = 6e-3;
constexpr double loosest_step_tolerance = 1e-5;
/// Where the noise or the field's size is not known beforehand.
constexpr double safe_step_tolerance = 1e-9;
/// Responses below these shares of the noise are left out, with known and with unknown scales.
constexpr double negligible_share = 1e-3;
constexpr double safe_negligible_share = 1e-5;
/// Beyond this, products of a field with itself and a matrix overflow.
constexpr double largest_field = 1e100;

}  // namespace

ReadPoints points_read(const Measurements& data, const Physics& physics) {
  std::map<Point, double> precision_at;
  for (int i = 0; i < data.size(); ++i) {
    if (physics.reads_unknown(data.times[i]))
      precision_at[data.points[i]] += std::pow(data.sigma[i], -2);
  }
  ReadPoints read;
  for (const auto& [x, precision] : precision_at) {
    read.points.push_back(x);
    read.least_variance = std::min(read.least_variance, 1 / precision);
  }
  return read;
}

ForwardModel::ForwardModel(const Physics& equation, const Discretisation& on,
                           const Measurements& readings, std::span<const Unknown> of,
                           Setting setting)
    : physics(equation),
      discretisation(on),
      data(readings),
      unknowns(of),
      truth(std::move(setting.truth)),
      has_unknown_scales_(setting.has_unknown_scales),
      origin_(std::move(setting.origin)) {
  const bool has_offset = physics.traits().is_linear && !unknowns.empty();
  if (has_offset) draw_on_nodes();
  map_ = bind(on.level, sensors());
  if (truth) true_readings_ = predict_truth(*map_, *truth);
  signal_ = true_readings_;
  if (setting.draws_truth) {
    signal_.resize(map_->outputs());
    map_->evaluate(as_column(inputs_of(*map_, Use::few)(test_draw(0))),
                   as_writable_column(signal_));
  } else if (!truth) {
    signal_ = on.sensors.entries.select(data.values);
  }
  if (!has_offset) return;

  std::vector<Coefficient> centres;
  for (const Unknown& unknown : unknowns) centres.push_back(unknown.centre());
  offset_ = map_->predict(centres);
  add_scaled(-1, offset_, signal_);
  const double spread = std::sqrt(on.grid.space.sum(dot(signal_, signal_)) / data.size());
  if (spread <= 2 * amplitude_) return;
  amplitude_ = spread;
  map_->set_tolerance(step_tolerance());
}

Matrix ForwardModel::draws_at(std::span<const Site> sites) const {
  const Unknown& unknown = unknowns[0];
  const auto latent = unknown.latent_at(SiteList::integrated(sites), Use::few).map;
  Matrix z(latent->dimension(), lanes);
  for (int k = 0; k < lanes; ++k) z.set_column(k, test_draw(k));
  Matrix draws(latent->size(), lanes);
  latent->evaluate(z, draws);
  apply_link(unknown.link, draws.values());
  Vector centre = latent->offset();
  apply_link(unknown.link, centre);
  add_to_columns(centre, draws, -1);
  return draws;
}

void ForwardModel::draw_on_nodes() {
  const Space& space = unknowns[0].space;
  nodal_draws_ = Matrix(space.size(), lanes);
  copy(draws_at(space.owned_sites()), nodal_draws_);
  space.layout().update_ghosts(nodal_draws_);

  const Vector squares = space.layout().dots(nodal_draws_, nodal_draws_);
  const double sum = std::accumulate(squares.begin(), squares.end(), 0.0);
  if (!std::isfinite(largest_field * sum)) {
    refuse(
        "{}: draws of the prior exceed 1e100. prior.mean and prior.sd describe the latent field, "
        "which under link = \"exp\" is the logarithm of the state. Lower them.",
        origin_("prior.link"));
  }
  const auto count = static_cast<double>(lanes * space.layout().total());
  prior_sd_ = amplitude_ = std::sqrt(std::max(sum, std::numeric_limits<double>::min()) / count);
}

Readout ForwardModel::sensors() const {
  const Located& located = discretisation.sensors;
  return Readout::at_points(located.sites, located.entries.select(data.times));
}

Noise ForwardModel::noise() const {
  return Noise(discretisation.sensors.entries.select(data.sigma));
}

std::unique_ptr<FieldMap> ForwardModel::bind(const Level& level, Readout readout) const {
  std::vector<UnknownField> fields;
  for (const Unknown& unknown : unknowns) fields.push_back(unknown.for_physics());
  if (fields.empty()) fields.emplace_back();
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
      variance *= physics.averaging_power(discretisation.mesh.dim());
    inputs.add(std::move(values.map), link, values.remainder);
  }
  return inputs;
}

Vector ForwardModel::test_draw(int number) const {
  Vector z;
  for (const Unknown& unknown : unknowns) {
    const Vector part =
        unknown.test_draw(number, unknown.link == Link::exp || !physics.traits().is_linear);
    z.insert(z.end(), part.begin(), part.end());
  }
  return z;
}

Vector ForwardModel::predict_truth(FieldMap& map, const Coefficient& field) const {
  Vector readings = map.predict({&field, 1});
  if (discretisation.grid.space.any(std::isnan(dot(readings, readings)))) {
    refuse("{} cannot be solved for. Check its sign and its size.", origin_("truth.field"));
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
  if (has_unknown_scales_ || amplitude_ == 0) return safe_step_tolerance;
  double precision = 0;
  for (const double sigma : data.sigma) precision += 1 / (sigma * sigma);
  return std::min(loosest_step_tolerance, stepping_shift / (amplitude_ * std::sqrt(precision)));
}

double ForwardModel::negligible_response() const {
  return (has_unknown_scales_ ? safe_negligible_share : negligible_share) / amplification();
}

}  // namespace eigenbayes::detail
