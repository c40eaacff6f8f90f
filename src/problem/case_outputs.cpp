#include "problem/case_outputs.hpp"

#include <cmath>

#include "core/sorted.hpp"
#include "fem/integration.hpp"
#include "problem/design.hpp"
#include "problem/sections.hpp"
#include "problem/state_points.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t coverage_points = 256;
constexpr std::size_t coverage_times = 64;
/// A history is drawn at this many of the readings' times, besides those that are listed.
constexpr std::size_t plotted_times = 1000;
/// The leading coordinates stand in for a field's coefficients, where there is no field.
constexpr int stand_in_coefficients = 10;

/// At most `count`, evenly spread from the first to the last.
Vector thinned(const Vector& values, std::size_t count) {
  if (values.size() <= count) return values;
  Vector kept;
  for (std::size_t k = 0; k < count; ++k)
    kept.push_back(values[k * (values.size() - 1) / (count - 1)]);
  return kept;
}

}  // namespace

std::vector<Point> coverage_design(const CasePlan& plan, const Discretisation& on) {
  // The seed differs from that of a random design, whose points these should not be.
  if (!plan.fields.empty()) {
    return design_points(on.mesh, Design::random, coverage_points, ~plan.inference.seed,
                         plan.setup.origin("truth.field"));
  }
  std::vector<Point> points;
  if (plan.setup.unknowns.histories.empty()) return points;
  for (const double t : thinned(sorted_distinct(plan.data->times), coverage_times))
    points.push_back({t, 0, 0});
  return points;
}

CaseOutputs::CaseOutputs(const CasePlan& plan, InverseProblem& problem)
    : plan_(plan),
      problem_(problem),
      use_(plan.samples() ? Use::many : Use::few),
      locator_(problem.discretisation->mesh),
      functionals_(plan.setup.functionals, *problem.model, plan.state_time(), problem.truth),
      extremes_(plan, problem) {
  const Vector times = plan.state_times();
  if (plan.command == Command::study || plan.places()) return;
  const ForwardModel& model = *problem.model;
  if (std::vector<Point> points = state_points(plan); !points.empty()) {
    const Located located = locate(points);
    auto [readout, rows] = StateReadout(times, located.sites, located.entries);
    at_points_ = {{times, std::move(points), Quantity::whole(0, nullptr)},
                  std::move(rows),
                  model.bind_answers(std::move(readout))};
  }
  Vector mapped = thinned(times, most_mapped_times);
  std::ranges::copy(extremes_.times(), std::back_inserter(mapped));
  if (mapped.empty()) return;
  mapped = sorted_distinct(mapped);
  const Level& level = problem.discretisation->level;
  auto [readout, rows] = StateReadout(mapped, level.space.owned_sites(), node_entries(level.space));
  on_nodes_ = {{mapped, {}, Quantity::whole(0, nullptr)},
               std::move(rows),
               model.bind(level, std::move(readout))};
}

Located CaseOutputs::locate(std::span<const Point> points) const {
  return locate_again(locator_, points, plan_.domain);
}

std::vector<FieldMap*> CaseOutputs::maps() const {
  std::vector<FieldMap*> all = functionals_.maps();
  std::ranges::copy(extremes_.maps(), std::back_inserter(all));
  for (const auto* states : {&at_points_, &on_nodes_}) {
    if (*states) all.push_back((*states)->map.get());
  }
  return all;
}

// The state at t = 0 is an initial field's own value, with the detail that no coordinate describes.
std::shared_ptr<const Remainder> CaseOutputs::remainder_at_start(const States& states) const {
  if (states.output.times[0] > 0) return nullptr;
  FieldMap& map = *states.map;
  Vector variances(map.outputs());
  for (int k = 0; k < std::ssize(plan_.fields); ++k) {
    const Unknown& unknown = problem_.unknowns[k];
    if (!plan_.fields[k].role.is_initial || unknown.link != Link::identity ||
        !plan_.traits.is_linear)
      continue;
    const Range own = map.pointwise(k);
    const auto wanted = states.output.points.empty() ? SiteList::Remainder::for_a_map
                                                     : SiteList::Remainder::for_each_point;
    const Vector remainder =
        unknown
            .latent_at({std::span(map.sites(k)).subspan(own.begin), {0, own.size()}, wanted},
                       Use::few)
            .remainder;
    Vector sds(map.inputs());
    for (std::size_t s = 0; s < remainder.size(); ++s)
      sds[map.first_input(k) + own.begin + s] = std::sqrt(remainder[s]);
    Vector readings(map.outputs());
    map.apply(as_column(sds), as_writable_column(readings));
    add_scaled(1, row_squares(as_column(readings)), variances);
  }
  return std::make_shared<Remainder>(Remainder{states.rows.gather(variances)});
}

StateOutput CaseOutputs::finish(States states, const Coordinates& coordinates) const {
  const ForwardModel& model = *problem_.model;
  if (problem_.truth)
    states.output.truth = states.rows.gather(model.predict_truth(*states.map, *problem_.truth));
  states.output.state =
      readings_quantity(std::make_shared<CoordinateMap>(model, coordinates, states.map, use_),
                        states.rows, remainder_at_start(states), true);
  return std::move(states.output);
}

std::optional<Coefficient> CaseOutputs::truth_of(int unknown) const {
  return problem_.truth ? std::optional(problem_.truth->unknowns[unknown]) : std::nullopt;
}

PointsOutput CaseOutputs::field_at(int unknown, std::vector<Point> points, bool with_truth, Use use,
                                   const Coordinates& coordinates) const {
  const Located located = locate(points);
  PointsOutput output = at_points(problem_.unknowns[unknown], std::move(points), located,
                                  with_truth ? truth_of(unknown) : std::nullopt, use);
  output.field = coordinates.embed(unknown, std::move(output.field));
  return output;
}

void CaseOutputs::add_numbers(const Coordinates& coordinates) {
  Outputs& outputs = problem_.outputs;
  const auto add = [&](const Number& number, Quantity value, std::optional<double> truth,
                       Functionals::Kind kind) {
    Functionals& all = outputs.functionals;
    all.entries.push_back({number.name, static_cast<int>(all.quantities.size()), 0, truth, kind});
    all.quantities.push_back(std::move(value));
    outputs.numbers.push_back(number);
  };
  auto k = static_cast<int>(plan_.fields.size());
  for (const Number& constant : plan_.setup.unknowns.constants) {
    const std::vector<Site> anywhere(1);
    const auto map = problem_.unknowns[k].latent_at(SiteList::integrated(anywhere), Use::few).map;
    const std::optional<Coefficient> truth = truth_of(k);
    add(constant, coordinates.embed(k++, Quantity::whole(map)),
        truth ? std::optional(truth->at({})) : std::nullopt, Functionals::Kind::number);
  }
  const NumberSet& numbers = coordinates.numbers();
  Vector truths;
  if (const std::optional<Truth>& truth = problem_.truth) {
    truths = truth->numbers;
    truths.insert(truths.end(), truth->shapes.begin(), truth->shapes.end());
  }
  for (int n = 0; n < std::ssize(numbers.all); ++n) {
    add(numbers.all[n], coordinates.number(n),
        n < std::ssize(truths) ? std::optional(truths[n]) : std::nullopt,
        n < numbers.of_equation + numbers.of_shapes ? Functionals::Kind::number
                                                    : Functionals::Kind::scale);
  }
  // A functional of a number is that number again, with a limit of its own.
  Functionals& all = outputs.functionals;
  for (std::size_t f = 0; f < all.options.size(); ++f) {
    const FunctionalOptions& asked = all.options[f];
    if (asked.subject != Subject::number) continue;
    const Functionals::Entry& number = all.entries[all.options.size() + asked.position];
    all.entries[f] = {asked.name, static_cast<int>(all.quantities.size()), 0, number.truth};
    all.quantities.push_back(all.quantities[number.quantity]);
    if (asked.limit) all.quantities.back().limits = {asked.strict_limit()};
  }
}

void CaseOutputs::add_fields(const Coordinates& coordinates) {
  Outputs& outputs = problem_.outputs;
  const auto body_of = [&](int k) {
    const Unknown& unknown = problem_.unknowns[k];
    const bool only_means = outputs.is_brief && unknown.link == Link::identity;
    BodyOutput body = on_body(
        unknown, use_, only_means ? SiteList::Remainder::ignored : SiteList::Remainder::for_a_map);
    body.field = coordinates.embed(k, std::move(body.field));
    return body;
  };
  outputs.body = body_of(0);
  add_coefficients_and_error(outputs, problem_.unknowns[0], coordinates.dimension(), truth_of(0),
                             problem_.grid.world);
  const Discretisation& on = *problem_.discretisation;
  if (outputs.is_brief && plan_.draws_truth())
    outputs.probes = field_at(0, coverage_design(plan_, on), false, Use::many, coordinates);
  if (outputs.is_brief) return;
  const std::vector<Point>& probes = plan_.probes.points;
  if (!probes.empty()) outputs.probes = field_at(0, probes, false, use_, coordinates);
  outputs.sections = field_at(0, section_points(plan_.setup.output.sections, on.mesh, locator_),
                              true, Use::many, coordinates);
  outputs.sections->field.is_drawn_alone = true;
  for (int k = 1; k < std::ssize(plan_.fields); ++k) {
    FurtherField& field = outputs.further_fields.emplace_back(
        FurtherField{problem_.unknowns[k].name, body_of(k), std::nullopt, truth_of(k)});
    if (!probes.empty()) field.probes = field_at(k, probes, false, use_, coordinates);
  }
}

void CaseOutputs::add_histories(const Coordinates& coordinates) {
  Outputs& outputs = problem_.outputs;
  const Vector read = sorted_distinct(plan_.data->times);
  const Vector& listed = plan_.setup.output.times.empty() ? read : plan_.setup.output.times;
  Vector times = thinned(read, plotted_times);
  times.insert(times.end(), listed.begin(), listed.end());
  times = outputs.is_brief ? thinned(read, coverage_times) : sorted_distinct(times);
  for (int k = 0; k < std::ssize(problem_.unknowns); ++k) {
    const Unknown& unknown = problem_.unknowns[k];
    if (unknown.history() == nullptr) continue;
    const std::optional<Coefficient> truth = truth_of(k);
    HistoryOutput output{
        unknown.name,
        times,
        {},
        coordinates.history(k, unknown, times),
        truth ? values_at(unknown.space.mesh(), *truth, sites_in_time(times)) : Vector()};
    if (outputs.is_brief) {  // A study scores the first history where there is no field.
      if (plan_.fields.empty())
        outputs.probes = {
            coverage_design(plan_, *problem_.discretisation), {}, output.values, output.truth};
      return;
    }
    for (const double t : listed)
      output.listed.push_back(static_cast<int>(std::ranges::lower_bound(times, t) - times.begin()));
    outputs.histories.push_back(std::move(output));
  }
}

void CaseOutputs::complete_numbers(const Coordinates& coordinates) {
  Outputs& outputs = problem_.outputs;
  outputs.functionals = functionals_.quantities(coordinates);
  for (FunctionalOptions& asked : outputs.functionals.options) {
    if (asked.subject == Subject::state && plan_.traits.has_time)
      asked.time = asked.time.value_or(plan_.state_time());
  }
  add_numbers(coordinates);
}

void CaseOutputs::complete(const Coordinates& coordinates) {
  Outputs& outputs = problem_.outputs;
  outputs.is_brief = plan_.command == Command::study;
  complete_numbers(coordinates);
  if (plan_.fields.empty()) {
    outputs.monitored = std::min(coordinates.dimension(), stand_in_coefficients);
    outputs.coefficients = Quantity::whole(std::make_shared<LeadingCoordinates>(
        coordinates.dimension(), Vector(outputs.monitored, 1.0)));
  } else {
    add_fields(coordinates);
  }
  add_histories(coordinates);
  extremes_.complete(coordinates);
  if (at_points_) outputs.states = finish(std::move(*at_points_), coordinates);
  if (on_nodes_) outputs.state_maps = finish(std::move(*on_nodes_), coordinates);
}

}  // namespace eigenbayes::detail
