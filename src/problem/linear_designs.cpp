#include "problem/linear_designs.hpp"

#include <cmath>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int nonlinear_draws = 8;
/// Up to this many coordinates are all kept, whatever the sensors see.
constexpr int few_coordinates = 400;
/// The dense algebra on the chosen sensors' directions then takes about a minute.
constexpr int most_final_directions = 3000;

/// The unknowns' coordinates come in opposite pairs. Each number takes every one of `count` equally
/// likely values once, in an order of its own.
Vector balanced_draw(const Coordinates& coordinates, int unknowns, std::uint64_t seed, int number,
                     int count) {
  Vector z(coordinates.dimension());
  for (int k = 0; k < unknowns; ++k) {
    const std::span<double> own =
        std::span(z).subspan(coordinates.first(k), coordinates.first(k + 1) - coordinates.first(k));
    Random(seed, Purpose::prior_draw, number / 2, k).fill_normal(own);
    for (double& value : own) value *= number % 2 == 0 ? 1 : -1;
  }
  for (int k = coordinates.of_unknowns(); k < coordinates.dimension(); ++k) {
    Vector keys(count);
    Random(seed, Purpose::prior_draw, count, k - coordinates.of_unknowns()).fill_normal(keys);
    const auto below = std::ranges::count_if(keys, [&](double key) { return key < keys[number]; });
    z[k] = NumberPrior::uniform(0, 1).coordinate((static_cast<double>(below) + 0.5) / count);
  }
  return z;
}

}  // namespace

LinearDesigns::LinearDesigns(const InverseProblem& problem, const std::string& goal,
                             const Origins& origin, Log& log)
    : problem_(problem),
      plan_(problem.sensor_map->plan()),
      origin_(origin),
      log_(log),
      jacobian_(problem, log) {
  const bool is_final = plan_.candidates.empty();
  if (!goal.empty()) named_.emplace(problem.outputs.functionals, goal, problem.coordinates.value());
  if (goal.empty() || (is_final && !problem.unknowns.empty() && problem.unknowns[0].is_on_body()))
    field_.emplace(problem.unknowns[0], is_final);
}

Directions LinearDesigns::directions_for(const std::optional<Vector>& gradient) const {
  const int dimension = problem_.coordinates.value().of_unknowns();
  const bool is_final = plan_.candidates.empty();
  const int most = is_final ? most_final_directions : 2 * plan_.useful_directions();
  // A direction that has to be found costs two solves, and a coordinate one.
  const int seen = is_final ? std::min(most, problem_.sensor_map->settled_rows().total) : most;
  if (dimension <= std::max(few_coordinates, std::min(seen, 2 * few_coordinates)))
    return Directions::all(dimension);

  Directions directions = Directions::none(dimension);
  if (gradient) directions.extend(Matrix(as_column(*gradient)), 0, problem_.grid.world);
  if (!plan_.points.empty() && !jacobian_.extend(directions, SensorMap::Part::settled, most) &&
      is_final) {
    log_.warn(fmt::format(
        "The sensors see more than the {} directions of the prior that were kept, so they will do "
        "better than the sd that is given.",
        most));
  }
  if (!is_final) jacobian_.extend(directions, SensorMap::Part::candidates, most);
  // Blind sensors still need a column.
  if (directions.size() == 0)
    directions.extend(Directions::all(dimension).block(0, 1), 0, problem_.grid.world);
  return directions;
}

int LinearDesigns::for_each(std::uint64_t seed, const std::function<void(Design&)>& visit) {
  const Coordinates& coordinates = problem_.coordinates.value();
  const int count =
      jacobian_.is_constant() && (!named_ || named_->is_affine()) ? 1 : nonlinear_draws;
  int solved = 0;
  for (int number = 0; number < count; ++number) {
    log_.progress(fmt::format("sensors: linear model {} of {}", number + 1, count));
    log_.stopping_point();
    const Vector z =
        balanced_draw(coordinates, static_cast<int>(problem_.unknowns.size()), seed, number, count);
    if (!jacobian_.linearise(z)) continue;
    const std::optional<Vector> gradient = named_ ? named_->gradient(z) : std::nullopt;
    if (problem_.grid.world.any(gradient && !std::isfinite(dot(*gradient, *gradient)))) continue;
    Directions directions = directions_for(gradient);
    std::optional<DesignPosterior> prior =
        named_
            ? named_->prior(z, gradient, directions)
            : field_.value().prior(directions, coordinates.dimension() - coordinates.of_unknowns());
    if (problem_.grid.world.any(!prior) || !prior) continue;
    SensorJacobian::Rows rows = jacobian_.rows(directions, count, origin_);
    Design design{std::move(directions), std::move(*prior), std::move(rows)};
    visit(design);
    ++solved;
  }
  if (solved == 0) {
    refuse("{} cannot be solved for any of {} draws from the priors. Make those narrower.",
           origin_("model"), count);
  }
  if (solved < count) {
    log_.warn(
        "The model could not be solved for some draws from the priors, which were left out. Make "
        "the priors narrower.");
  }
  return solved;
}

}  // namespace eigenbayes::detail
