#include "problem/prior_truth.hpp"

#include "core/error.hpp"
#include "evolution/known_history.hpp"
#include "fem/integration.hpp"
#include "problem/functional_weight.hpp"
#include "problem/knots.hpp"

namespace eigenbayes::detail {
namespace {

/// A true history has this many times the run's knots, up to so many.
constexpr int finer_knots = 4;
constexpr int most_true_knots = 1'000'000;
/// A prior may allow numbers for which the model has no solution, and those are drawn again.
constexpr int most_attempts = 100;

/// Each unknown, and after them the numbers, draw from a seed of their own.
std::uint64_t seed_of(std::uint64_t seed, int unknown) { return replicate_seed(seed, -unknown); }

}  // namespace

Vector drawn_numbers(std::span<const Number> numbers, std::uint64_t seed, int replicate,
                     int attempt) {
  Random random(~seed, Purpose::true_field, replicate, attempt);
  Vector values;
  for (const Number& number : numbers) values.push_back(number.prior.value(random.normal()));
  return values;
}

Vector drawn_shapes(std::span<const Number> shapes, std::uint64_t seed, int replicate,
                    int unknown) {
  return drawn_numbers(shapes, seed, replicate, most_attempts + unknown);
}

PriorTruth::PriorTruth(const ForwardModel& model, std::vector<Number> numbers, const Wanted& wanted,
                       std::uint64_t seed)
    : sensors_(model.discretisation.sensors.entries),
      numbers_(std::move(numbers)),
      points_(wanted.entries),
      seed_(seed),
      finer_(model.discretisation.level.finer()) {
  std::vector<UnknownField> fields;
  parts_.reserve(model.unknowns.size());
  for (const Unknown& unknown : model.unknowns) {
    Part& part = parts_.emplace_back(Part{unknown});
    fields.push_back(unknown.for_physics());
    if (unknown.is_on_body()) part.rule.emplace(finer_->space, unknown.is_continuous);
    if (const HistoryPrior* history = unknown.history()) {
      Vector& knots = fields.back().knots;
      knots = history_knots(knots, infinity,
                            std::clamp(most_true_knots / history->dimension(), 1, finer_knots));
      part.finer = std::make_unique<HistoryPrior>(knots, history->options());
    }
    if (shown_ < 0 && (part.rule || part.finer)) shown_ = static_cast<int>(parts_.size()) - 1;
  }
  readings_ = model.bind(*finer_, model.sensors(), fields);
  Readout of_states;
  if (std::ranges::any_of(wanted.functionals, [](const FunctionalOptions& functional) {
        return functional.is_extreme() && functional.subject == Subject::state;
      }))
    of_states.points = finer_->space.owned_sites();
  for (const FunctionalOptions& functional : wanted.functionals) {
    functionals_.push_back(
        functional.subject == Subject::state
            ? of_state(functional, functional.time.value_or(wanted.time), of_states)
            : of_unknown(functional, wanted.time));
  }
  if (finer_->space.comm().any(of_states.size() > 0))
    states_ = model.bind(*finer_, std::move(of_states), fields);
  for (int k = 0; k < std::ssize(parts_); ++k)
    complete(k, k == shown_ ? wanted.sites : std::vector<Site>());
}

PriorTruth::Functional PriorTruth::of_unknown(const FunctionalOptions& functional,
                                              double end) const {
  const int k = functional.position;
  if (functional.subject == Subject::number)
    return [k](const Drawn& drawn) { return drawn.numbers[k]; };
  const Part& part = parts_[k];
  const Space& space = finer_->space;
  const auto of = functional.subject == Subject::latent ? &Drawn::latent : &Drawn::values;
  if (functional.is_extreme()) {
    return
        [=, search = part.finer ? search_knots(functional, part.finer->process()->knots(), end)
                                : search_body(space, part.unknown.is_continuous,
                                              body_weight(functional, space), functional.sign())](
            const Drawn& drawn) { return search((drawn.*of)[k]).value; };
  }
  return [=, comm = part.finer ? Comm() : space.comm(),
          weights = part.finer ? knot_weights(functional, part.finer->process()->knots(), end)
                               : part.rule.value().weights_for(body_weight(functional, space))](
             const Drawn& drawn) { return comm.sum(dot(weights, (drawn.*of)[k])); };
}

/// Adds the readings that it needs.
PriorTruth::Functional PriorTruth::of_state(const FunctionalOptions& functional, double time,
                                            Readout& readout) const {
  const Space& space = finer_->space;
  const Coefficient weight = body_weight(functional, space);
  const int first = readout.size();
  if (!functional.is_extreme()) {
    readout.add_integral(weight, time);
    return [&space, first](const Drawn& drawn) { return space.comm().sum(drawn.states[first]); };
  }
  for (int node = 0; node < std::ssize(readout.points); ++node)
    readout.readings.push_back({node, time});
  return [first, search = search_space(space, weight, functional.sign())](const Drawn& drawn) {
    return search(std::span(drawn.states).subspan(first)).value;
  };
}

void PriorTruth::complete(int number, const std::vector<Site>& wanted) {
  Part& part = parts_[number];
  std::vector<Site> sites = part.rule ? part.rule->sites() : readings_->sites(number);
  part.own = static_cast<int>(sites.size());
  const auto append = [&](const std::vector<Site>& more) {
    sites.insert(sites.end(), more.begin(), more.end());
  };
  if (states_) append(states_->sites(number));
  const std::int64_t first_point = std::ssize(sites) + readings_->pointwise(number).begin;
  append(readings_->sites(number));
  append(wanted);
  const Unknown& unknown = part.unknown;
  part.mean = values_at(finer_->mesh(), unknown.mean, sites);
  const SiteList list{sites, {first_point, std::ssize(sites)}};
  if (part.rule && !unknown.covariance->shapes().empty()) {
    part.sampler_for = [&unknown, &finer = *finer_, sites,
                        pointwise = list.pointwise](std::span<const double> values) {
      return unknown.covariance->with_shapes(values)->sampler(*unknown.prior, finer,
                                                              {sites, pointwise});
    };
    return;
  }
  if (part.rule) {
    part.sampler = unknown.covariance->sampler(*unknown.prior, *finer_, list);
    return;
  }
  const Prior& prior = part.finer ? *part.finer : *unknown.prior;
  part.sampler = [map = prior.at(list, Vector(sites.size()), Use::few).map](std::uint64_t seed,
                                                                            int draw) {
    return (*map)(standard_draws(seed, Purpose::true_field, 1, map->dimension(), draw).values());
  };
}

Vector PriorTruth::centred(int unknown, int number) const {
  const Part& part = parts_[unknown];
  const FieldSampler& sampler =
      part.sampler_for ? part.sampler_for(shapes(unknown, number)) : part.sampler;
  return sampler(seed_of(seed_, unknown), number);
}

Vector PriorTruth::shapes(int unknown, int number) const {
  const Part& part = parts_[unknown];
  if (!part.sampler_for) return {};
  return drawn_shapes(part.unknown.covariance->shapes(), seed_, number, unknown);
}

Vector PriorTruth::all_shapes(int number) const {
  Vector all;
  for (int k = 0; k < std::ssize(parts_); ++k)
    std::ranges::copy(shapes(k, number), std::back_inserter(all));
  return all;
}

Vector PriorTruth::solvable_numbers(int number) const {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    Vector values = drawn_numbers(numbers_, seed_, number, attempt);
    if (readings_->set_numbers(values)) return values;
  }
  fail("the model has no solution for {} draws of its numbers in a row. Narrow their priors.",
       most_attempts);
}

Replicate PriorTruth::draw(int number) const {
  const Vector numbers = solvable_numbers(number);
  Replicate replicate;
  Drawn drawn;
  std::array<Vector, 2> inputs;
  for (int k = 0; k < std::ssize(parts_); ++k) {
    const Part& part = parts_[k];
    Vector values = combine(part.mean, 1, centred(k, number));
    drawn.latent.emplace_back(values.begin(), values.begin() + part.own);
    apply_link(part.unknown.link, values);
    drawn.values.emplace_back(values.begin(), values.begin() + part.own);
    if (!part.rule && !part.finer) drawn.numbers.push_back(values[0]);
    std::span<const double> left = std::span(values).subspan(part.own);
    for (int m = states_ ? 0 : 1; m < 2; ++m) {
      const std::size_t count = (m == 0 ? states_ : readings_)->sites(k).size();
      std::ranges::copy(left.first(count), std::back_inserter(inputs[m]));
      left = left.subspan(count);
    }
    if (k == shown_) replicate.at_points = points_.gather(left);
  }
  const auto read = [&](FieldMap& map, const Vector& values) {
    map.set_numbers(numbers);
    return evaluate_at(map, values);
  };
  if (states_) drawn.states = read(*states_, inputs[0]);
  replicate.values = sensors_.gather(read(*readings_, inputs[1]));
  std::ranges::copy(numbers, std::back_inserter(drawn.numbers));
  for (const Functional& functional : functionals_)
    replicate.functionals.push_back(functional(drawn));
  std::ranges::copy(drawn.numbers, std::back_inserter(replicate.functionals));
  std::ranges::copy(all_shapes(number), std::back_inserter(replicate.functionals));
  return replicate;
}

/// The centred latent field.
Coefficient PriorTruth::on_body(int unknown, int number) const {
  Vector values = centred(unknown, number);
  const Space& space = finer_->space;
  const FieldRule& rule = parts_[unknown].rule.value();
  if (rule.is_nodal()) {
    values.resize(space.layout().owned());
    values.resize(space.size());
    space.layout().update_ghosts(as_writable_column(values));
    return space.as_coefficient(values);
  }
  // The nearest of the cell's Gauss points, which keeps the jumps.
  const std::size_t per_cell = rule.sites().size() / std::max(space.mesh().local().cell_count(), 1);
  return {[&rule, values, per_cell](const Site& site) {
    const std::span<const Site> inside =
        std::span(rule.sites()).subspan(site.cell * per_cell, per_cell);
    const auto nearest = std::ranges::min_element(
        inside, {}, [&](const Site& other) { return norm(other.x - site.x); });
    return values[&*nearest - rule.sites().data()];
  }};
}

Truth PriorTruth::truth(int number) const {
  Truth result{.numbers = solvable_numbers(number), .shapes = all_shapes(number)};
  for (int k = 0; k < std::ssize(parts_); ++k) {
    const Part& part = parts_[k];
    Coefficient deviation;
    if (part.rule) {
      deviation = on_body(k, number);
    } else {
      KnownHistory line{.times = part.finer ? part.finer->process()->knots() : Vector{0},
                        .values = centred(k, number)};
      line.values.resize(line.times.size());
      deviation = {[line = std::move(line)](const Site& site) { return line.at(site.x[0]); }};
    }
    result.unknowns.push_back({[&unknown = part.unknown, deviation](const Site& site) {
      return apply_link(unknown.link, unknown.mean.at(site) + deviation.at(site));
    }});
  }
  return result;
}

}  // namespace eigenbayes::detail
