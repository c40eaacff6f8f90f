#include "problem/numbered_likelihood.hpp"

#include "inference/numbered_potential.hpp"
#include "problem/basis_check.hpp"
#include "problem/long_record.hpp"

namespace eigenbayes::detail {
namespace {

std::shared_ptr<CoordinateMap> map_of(const ForwardModel& model, const Coordinates& coordinates,
                                      Use use) {
  // The model keeps its own map.
  const std::shared_ptr<FieldMap> borrowed(std::shared_ptr<void>(), &model.map());
  return std::make_shared<CoordinateMap>(model, coordinates, borrowed, use);
}

NumberedProblem problem_on(const ForwardModel& model, const std::shared_ptr<CoordinateMap>& map,
                           bool integrates) {
  const NumberSet& numbers = map->coordinates().numbers();
  const Partition& sensors = model.discretisation.sensors.entries;
  NumberedProblem problem{.map = map,
                          .sensors = sensors,
                          .noise = model.data.noise_of(sensors),
                          .numbers = numbers.all,
                          .model_numbers = numbers.of_model(),
                          .sigma = numbers.sigma,
                          .sigma_unit = numbers.sigma_unit,
                          .correlation_time = numbers.correlation_time};
  if (numbers.of_shapes > 0) {
    problem.prior_numbers = numbers.of_shapes + (numbers.scale ? 1 : 0);
    problem.reshaping = [map](std::span<const double> values) {
      return map->coordinates().reshaping(values);
    };
  } else if (map->is_affine() && model.data.noise().own.empty() &&
             is_long_record(model, map->coordinates())) {
    // A smoother has one kind of noise.
    problem.record = [&model, map] { return make_record(model, *map); };
  }
  if (integrates && model.map().wants_reduced_basis()) {
    problem.refine_at = [check = std::make_shared<BasisCheck>(model), count = numbers.of_equation](
                            std::span<const double> values, const Noise& noise) {
      return check->refine_at(values.first(count), noise);
    };
  }
  return problem;
}

}  // namespace

NumberedProblem numbered_problem(const ForwardModel& model, const Coordinates& coordinates, Use use,
                                 bool integrates) {
  return problem_on(model, map_of(model, coordinates, use), integrates);
}

FittedModel numbered_likelihood(const ForwardModel& model, const Coordinates& coordinates,
                                bool integrates, Vector start) {
  const std::shared_ptr<CoordinateMap> map = map_of(model, coordinates, Use::many);
  NumberedProblem problem = problem_on(model, map, integrates);
  problem.start = std::move(start);
  FittedModel fitted{.readings = {readings_quantity(map, problem.sensors, nullptr, false),
                                  [](const Vector& all) { return all; }}};
  if (integrates || problem.reshaping) {
    (integrates ? fitted.likelihood.conditional : fitted.likelihood.shaped) = std::move(problem);
    return fitted;
  }
  fitted.likelihood.potential = [potential = std::make_shared<NumberedPotential>(
                                     std::move(problem))](const Vector& data) -> Potential& {
    potential->set_data(data);
    return *potential;
  };
  return fitted;
}

}  // namespace eigenbayes::detail
