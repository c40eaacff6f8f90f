#include "problem/forward_model.hpp"

#include <cmath>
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
  signal_ = truth ? true_readings_ : on.sensors.entries.select(data.values);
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

void ForwardModel::draw_on_nodes() {
  const Unknown& unknown = unknowns[0];
  const Space& space = unknown.space;
  const Quantity nodes =
      unknown.at(space.owned_sites(), Partition::whole(space.layout().owned()), Use::few);
  Matrix z(lanes, unknown.prior->dimension());
  for (int k = 0; k < lanes; ++k) std::ranges::copy(test_draw(k), z.row(k).begin());
  nodal_draws_ = Matrix(space.size(), lanes);
  const View owned = nodal_draws_.view().row_range(0, space.layout().owned());
  nodes.affine->evaluate(transposed(z), owned);
  apply_link(unknown.link, owned.values());
  Vector centre = nodes.affine->offset();
  apply_link(unknown.link, centre);
  add_to_columns(centre, owned, -1);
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
  for (int k = 0; k < std::ssize(unknowns); ++k)
    inputs.add(unknowns[k].latent_at(map.sites(k), use), unknowns[k].link);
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
