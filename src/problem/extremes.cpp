#include "problem/extremes.hpp"

#include "core/error.hpp"
#include "fem/integration.hpp"
#include "priors/matern.hpp"
#include "problem/functional_weight.hpp"
#include "problem/prior_resolution.hpp"
#include "problem/state_points.hpp"

namespace eigenbayes::detail {
namespace {

/// A method without chains makes as many draws as give about this many values, within the limits.
/// The most give the mean to 1.6% of a standard deviation, and the least to 4.5%.
constexpr double drawn_values = 4e7;
constexpr double solved_values = 4e6;
constexpr int most_draws = 4000;
constexpr int least_draws = 1000;
constexpr int least_solved_draws = 500;
/// Likewise for the draws of a whole series' remainder, each of which takes a dozen solves.
constexpr double pooled_values = 4e6;
constexpr int least_pooled = 128;
constexpr int pooled_at_once = 64;
/// The pool's draws come after those of the prior that are shown.
constexpr int first_pooled = 1000;
/// A linear map to the state is multiplied out up to this many entries.
constexpr double most_multiplied_out = 3e7;

int affordable(double values, std::int64_t each, int least) {
  return static_cast<int>(
      std::clamp<double>(values / static_cast<double>(each), least, most_draws));
}

double latent_limit(Link link, double limit) {
  return link != Link::identity && limit <= 0 ? -infinity : invert_link(link, limit);
}

}  // namespace

Extremes::Extremes(const CasePlan& plan, InverseProblem& problem)
    : plan_(plan),
      problem_(problem),
      space_(problem.discretisation->level.space),
      use_(plan.samples() ? Use::many : Use::few) {
  const std::vector<Site> nodes = space_.owned_sites();
  for (const FunctionalOptions& given : plan.setup.functionals) {
    const FunctionalOptions functional = as_searched(given);
    if (!functional.is_extreme() || functional.subject != Subject::state) continue;
    std::shared_ptr<FieldMap>& map = states_[*functional.time];
    if (map) continue;
    map = problem.model->bind_answers(
        Readout::at_points(nodes, Vector(nodes.size(), *functional.time)));
  }
}

// The state at t = 0 is an initial field's own value, with detail that no equation's input has.
FunctionalOptions Extremes::as_searched(FunctionalOptions functional) const {
  if (functional.subject != Subject::state || !functional.is_extreme()) return functional;
  functional.time = functional.time.value_or(plan_.state_time());
  for (const PlannedField& field : plan_.fields) {
    if (*functional.time > 0 || !field.role.is_initial) continue;
    if (field.options.name != "field") {
      refuse(
          "{}: at t = 0 the state is made of the unknown \"{}\". Give of = \"{}\" for its extreme.",
          functional.weight.origin, field.options.name, field.options.name);
    }
    functional.subject = Subject::field;
  }
  return functional;
}

Vector Extremes::times() const {
  Vector all;
  for (const auto& [time, map] : states_) all.push_back(time);
  return all;
}

std::vector<FieldMap*> Extremes::maps() const {
  std::vector<FieldMap*> all;
  all.reserve(states_.size());
  for (const auto& [time, map] : states_) all.push_back(map.get());
  return all;
}

Extremes::Subjected Extremes::field(int unknown, const Coordinates& coordinates) const {
  BodyOutput body = on_body(problem_.unknowns[unknown], use_, SiteList::Remainder::ignored);
  const std::int64_t size = body.field.entries.total;
  int pooled = 0;
  if (const auto& remainder = body.field.remainder) {
    pooled = affordable(pooled_values, size, least_pooled) / pooled_at_once * pooled_at_once;
    Matrix pool(pooled, body.field.entries.size());
    for (int first = 0; first < pooled; first += pooled_at_once) {
      copy(remainder->joint_draws(plan_.inference.seed, Purpose::prior_draw, first_pooled + first,
                                  pooled_at_once),
           pool.view().row_range(first, pooled_at_once));
      plan_.context.log.progress(
          fmt::format("fine detail for extremes: {} of {} draws", first + pooled_at_once, pooled));
      plan_.context.log.stopping_point();
    }
    body.field.remainder = std::make_shared<Remainder>(
        Remainder{.pool = std::make_shared<const Matrix>(std::move(pool))});
  }
  Subjected subject{coordinates.embed(unknown, std::move(body.field)),
                    affordable(drawn_values, size, least_draws), pooled};
  if (problem_.truth)
    subject.truth = values_at(space_.mesh(), problem_.truth->unknowns[unknown], body.sites);
  const Outputs& outputs = problem_.outputs;
  if (!outputs.is_brief)
    subject.on_map =
        unknown == 0 ? outputs.body.value().field : outputs.further_fields[unknown - 1].body.field;
  return subject;
}

Extremes::Subjected Extremes::state(double time, const Coordinates& coordinates) const {
  const ForwardModel& model = *problem_.model;
  const auto map = std::make_shared<CoordinateMap>(model, coordinates, states_.at(time), use_);
  const Partition nodes = node_entries(space_);
  // Each rank searches its own nodes, so none gathers the state.
  Subjected subject{readings_quantity(map, Partition::whole(nodes.size()), nullptr, false),
                    affordable(solved_values, nodes.total, least_solved_draws)};
  const bool is_drawn_often = plan_.samples() || plan_.command == Command::study;
  if (std::shared_ptr<const AffineMap>& affine = subject.latent.affine;
      affine && (is_drawn_often || affine->dimension() <= subject.draws) &&
      1.0 * nodes.total * affine->dimension() <= most_multiplied_out) {
    affine = multiplied_out(*affine, Op::plain);
    subject.draws = affordable(drawn_values, nodes.total, least_draws);
  }
  if (problem_.truth) subject.truth = model.predict_truth(map->field_map(), *problem_.truth);
  if (!problem_.outputs.is_brief) subject.on_map = readings_quantity(map, nodes, nullptr, true);
  return subject;
}

Extremes::Subjected Extremes::history(int unknown, const Coordinates& coordinates) const {
  const Unknown& history = problem_.unknowns[unknown];
  const Vector& knots = history.history()->process()->knots();
  Subjected subject{coordinates.history(unknown, history, knots),
                    affordable(drawn_values, std::ssize(knots), least_draws)};
  if (problem_.truth)
    subject.truth =
        values_at(space_.mesh(), problem_.truth->unknowns[unknown], sites_in_time(knots));
  return subject;
}

PeakSearch Extremes::search_for(const FunctionalOptions& functional) const {
  if (functional.subject == Subject::history) {
    return search_knots(functional,
                        problem_.unknowns[functional.position].history()->process()->knots(),
                        plan_.state_time());
  }
  return search_body(
      space_,
      functional.subject == Subject::state || problem_.unknowns[functional.position].is_continuous,
      body_weight(functional, space_), functional.sign());
}

ExtremeOutput::AtPlace Extremes::unresolved_rise(const FunctionalOptions& functional) const {
  if (functional.subject == Subject::state) return {};
  const Unknown& unknown = problem_.unknowns[functional.position];
  if (const HistoryPrior* history = unknown.history()) {
    const auto [nu, length, sd] = history->options();
    return [=, spectrum =
                   MaternCovariance(nu, length).spectrum({1, 1}, sd).value()](const Point& place) {
      const Vector& knots = history->process()->knots();
      if (knots.size() < 2) return 0.0;
      const auto after = std::lower_bound(knots.begin() + 1, knots.end() - 1, place[0]);
      return rise_by_detail(spectrum, after[0] - after[-1]);
    };
  }
  if (!unknown.spectrum) return {};
  return [=, &unknown, &space = space_](const Point& place) {
    double spacing = 0;
    for (const Site& site : locate_nearest(space.mesh(), place))
      spacing = node_spacing(space, site.cell);
    return rise_by_detail(*unknown.spectrum, space.comm().max(spacing));
  };
}

// The mesh was refined for the sensors, and a peak may lie far from them. At its place, the error
// of its value is to first order that of the state.
ExtremeOutput::Correction Extremes::mesh_correction(double time,
                                                    const Coordinates& coordinates) const {
  return [&model = *problem_.model, &coordinates, time](const Point& place,
                                                        std::span<const double> z) {
    const Level& level = model.discretisation.level;
    const std::vector<Site> sites = locate_nearest(level.mesh(), place);
    const auto state_on = [&](const Level& on) {
      CoordinateMap map(model, coordinates,
                        model.bind(on, Readout::at_points(sites, Vector(sites.size(), time))),
                        Use::few);
      const Vector value = map.readings_at(z);
      return level.space.comm().sum(value.empty() ? 0 : value[0]);
    };
    const std::unique_ptr<Level> finer = level.finer();
    return state_on(*finer) - state_on(level);
  };
}

void Extremes::add(int entry, const FunctionalOptions& functional, const Subjected& subject,
                   const Coordinates& coordinates) {
  const PeakSearch search = search_for(functional);
  require_places(search, subject.latent.entries.size(), functional);
  const Link own_link = subject.latent.link.value_or(Link::identity);
  const Link link = functional.subject == Subject::latent ? Link::identity : own_link;
  const int axes = functional.subject == Subject::history ? 1 : space_.mesh().dim();
  // Every link is increasing, so it takes an extreme to an extreme.
  const auto reduce = [search, link, axes](std::span<const double> latent,
                                           std::span<double> values) {
    const auto [value, place] = search(latent);
    values[0] = value;
    apply_bounded_link(link, values.first(1));
    std::copy_n(place.begin(), axes, values.begin() + 1);
  };
  Functionals& all = problem_.outputs.functionals;
  all.entries[entry] = {functional.name, static_cast<int>(all.quantities.size()), 0};
  all.quantities.push_back(reduced(subject.latent, 1 + axes, reduce));
  if (problem_.truth) {
    const double truth = search(subject.truth).value;
    all.entries[entry].truth = link == own_link ? truth : invert_link(own_link, truth);
  }

  ExtremeOutput& output = problem_.outputs.extremes.emplace_back(
      ExtremeOutput{entry, subject.draws, subject.pool, link, unresolved_rise(functional)});
  if (problem_.outputs.is_brief) {
    output.draws = std::min(output.draws, least_draws);
    return;
  }
  if (functional.subject == Subject::state && plan_.domain.can_adapt())
    output.mesh_correction = mesh_correction(*functional.time, coordinates);
  if (!functional.limit || !subject.on_map) return;
  Quantity& map = output.map.emplace(*subject.on_map);
  map.link.reset();
  map.limits.assign(map.entries.size(), latent_limit(link, functional.strict_limit()));
}

void Extremes::complete(const Coordinates& coordinates) {
  std::map<std::pair<int, double>, Subjected> subjects;
  for (int k = 0; k < std::ssize(plan_.setup.functionals); ++k) {
    const FunctionalOptions functional = as_searched(plan_.setup.functionals[k]);
    if (!functional.is_extreme()) continue;
    const bool is_state = functional.subject == Subject::state;
    const auto key =
        is_state ? std::pair(-1, *functional.time) : std::pair(functional.position, 0.0);
    if (!subjects.contains(key)) {
      subjects.emplace(key, is_state                  ? state(key.second, coordinates)
                            : functional.is_on_body() ? field(key.first, coordinates)
                                                      : history(key.first, coordinates));
    }
    add(k, functional, subjects.at(key), coordinates);
  }
}

}  // namespace eigenbayes::detail
