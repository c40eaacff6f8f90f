#include "results/place.hpp"

#include <cmath>

#include "core/error.hpp"
#include "inference/sensor_search.hpp"
#include "problem/linear_designs.hpp"
#include "results/collect.hpp"
#include "results/solve.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int most_sensors = 1000;
constexpr int random_layouts = 100;
/// Sensors that lower the goal's sd by less than this share deserve a warning.
constexpr double least_worthwhile = 0.01;
/// So do linearisations whose sds differ by more than this factor.
constexpr double notable_range = 3;

/// What the search found, on a problem in which stand-ins took the sensors' places.
struct Choice {
  std::vector<Point> points;
  int candidates = 0;
  Vector sds;  ///< by the search's own reckoning, as is the next
  Matrix random_sds;
};

std::vector<int> random_layout(std::uint64_t seed, int number, int count, int candidates) {
  Random random(seed, Purpose::design, 1 + number);
  std::vector<int> layout;
  while (std::ssize(layout) < count) {
    const auto position = static_cast<int>(random() % candidates);
    if (std::ranges::count(layout, position) == 0) layout.push_back(position);
  }
  return layout;
}

Choice choose(const InverseProblem& problem, const Case& setup, Log& log) {
  const SensorPlan& plan = problem.sensor_map->plan();
  const std::uint64_t seed = setup.inference.seed;
  std::optional<Log::Stage> stage(std::in_place, log, "forward");
  LinearDesigns designs(problem, setup.placement.value().goal, setup.origin, log);
  std::vector<LinearCandidates> models;
  designs.for_each(seed, [&](LinearDesigns::Design& design) {
    design.prior.add(design.rows.settled);
    models.push_back(
        {std::move(design.prior), design.rows.readings, std::move(design.rows.candidates)});
  });
  log.say(fmt::format("candidates: {}, under {} linear model{}", plan.candidates.size(),
                      models.size(), models.size() == 1 ? "" : "s"));

  stage.emplace(log, "posterior");
  const SensorSearch search(std::move(models), designs.candidates());
  const std::vector<int> chosen = search.choose(plan.wanted, log);
  Choice choice{.candidates = static_cast<int>(plan.candidates.size())};
  for (const int position : chosen) choice.points.push_back(plan.candidates[position]);
  const Matrix own = search.sds_of({chosen}, log);
  choice.sds.assign(own.values().begin(), own.values().end());
  std::vector<std::vector<int>> layouts(random_layouts);
  for (int k = 0; k < random_layouts; ++k)
    layouts[k] = random_layout(seed, k, plan.wanted, choice.candidates);
  choice.random_sds = search.sds_of(layouts, log);
  log.say(fmt::format("search: sd from {:.4g} to about {:.4g}", choice.sds[0], choice.sds.back()));
  return choice;
}

/// Returns the goal's sd before and after each chosen sensor, and adds the field's to the maps.
Vector assess(const InverseProblem& problem, const Case& setup, Log& log, MeshFields& maps) {
  const Log::Stage stage(log, "posterior");
  const SensorPlan& plan = problem.sensor_map->plan();
  const int all = problem.sensor_map->settled_rows().total;
  const int before = all - plan.wanted * plan.schedule.size();
  std::vector<int> ends(plan.wanted + 1);
  for (int k = 0; k <= plan.wanted; ++k) ends[k] = k * plan.schedule.size();

  LinearDesigns designs(problem, setup.placement.value().goal, setup.origin, log);
  Vector of_goal(ends.size());
  Vector of_field;
  Vector last_sds;
  const int count = designs.for_each(setup.inference.seed, [&](LinearDesigns::Design& design) {
    const ConstView added = design.rows.settled.view().row_range(before, all - before);
    DesignPosterior& posterior = design.prior;
    posterior.add(design.rows.settled.view().row_range(0, before));
    problem.grid.world.together([&] {
      const Vector variances = posterior.variances_after(added, ends);
      add_scaled(1, variances, of_goal);
      last_sds.push_back(std::sqrt(variances.back()));
    });
    if (!designs.field()) return;
    posterior.add(added);
    const Vector variances = designs.field()->at_sites(design.directions, posterior);
    of_field.resize(variances.size());
    add_scaled(1, variances, of_field);
  });
  if (const auto [least, most] = std::ranges::minmax(last_sds); most > notable_range * least) {
    log.warn(
        fmt::format("What the sensors will tell depends on the truth: over {} draws from the "
                    "priors the goal's sd runs from {:.2g} to {:.2g}, and rarer truths give more. "
                    "Narrower priors give a firmer forecast.",
                    count, least, most));
  }
  for (Vector* sums : {&of_goal, &of_field}) {
    for (double& sum : *sums) sum = std::sqrt(sum / count);
  }
  if (designs.field()) maps.add(problem.discretisation->level.space, "sd", of_field);
  problem.grid.world.broadcast(of_goal);
  return of_goal;
}

/// S1, S2 and so on, less those that the case's own sensors have.
std::vector<std::string> new_names(const SensorPlan& plan) {
  std::vector<std::string> names;
  for (int number = 1; std::ssize(names) < plan.wanted; ++number) {
    std::string name = fmt::format("S{}", number);
    if (std::ranges::count(plan.names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

Results collect_placement(const InverseProblem& problem, const Case& setup, Choice choice,
                          Log& log) {
  const SensorPlan& plan = problem.sensor_map->plan();
  const int dim = problem.discretisation->mesh.dim();
  MeshFields maps;
  const Vector sds = assess(problem, setup, log, maps);
  const Log::Stage stage(log, "output");
  const std::string& goal = setup.placement.value().goal;
  Results results{.summary = {.command = "place", .problem = problem.report}};
  results.summary.problem.chosen.clear();  // They suit these sensors, and not the case's own.
  results.summary.placement = {goal.empty() ? "field" : goal,
                               plan.wanted,
                               plan.existing,
                               choice.candidates,
                               sds[0],
                               sds.back()};
  results.summary.questions = setup.functionals;  // the goal, if it is one
  if (sds.back() >= (1 - least_worthwhile) * sds[0]) {
    log.warn(
        "The new sensors lower the goal's sd by less than 1%, so their places mean little. Check "
        "data.sigma, placement.times and placement.candidates.");
  }

  const std::vector<std::string> names = new_names(plan);
  Columns columns = coordinate_columns(choice.points, dim);
  for (auto& [axis, values] : columns) {
    for (double& value : values) value /= setup.data.scale;
  }
  columns.emplace_back("sd", Vector(sds.begin() + 1, sds.end()));
  results.sensors = Sheet(columns, "name", names);
  results.labels["placement/names"] = names;
  results.arrays.push_back(named_array("placement/points", choice.points, dim));
  results.arrays.push_back({"placement/sd", sds});
  // All the curves start at one value.
  for (double& sd : choice.random_sds.values()) sd *= sd > 0 ? sds[0] / choice.sds[0] : 0;
  results.arrays.push_back(named_array("placement/random_sd", choice.random_sds));
  if (plan.existing > 0) {
    results.arrays.push_back(
        named_array("placement/existing", std::span(plan.points).first(plan.existing), dim));
  }
  finish_fields(problem, std::move(maps), results);
  return results;
}

}  // namespace

Case placement_case(Case setup, int count) {
  if (count < 1 || count > most_sensors) {
    refuse("--sensors = {} is outside 1 to {}.{}", count, most_sensors,
           count < 1 ? "" : " Place more in turns, by listing the earlier ones in data.sensors.");
  }
  PlacementOptions& options = setup.placement.value();
  options.sensors = count;
  std::erase_if(setup.functionals, [&](const auto& one) { return one.name != options.goal; });
  setup.truth.reset();
  setup.output = {.units = setup.output.units};
  setup.inference.method = MethodKind::conjugate;
  return setup;
}

// The search sees every candidate roughly. The sds that are claimed come from a second problem,
// whose mesh and prior suit the chosen sensors as those of a run will.
Results place_sensors(const Case& setup, int count, Context& context) {
  Log& log = context.log;
  Context unsaved = context;
  unsaved.store = nullptr;
  Case placing = placement_case(setup, count);
  const std::vector<std::string> of_the_case = log.warnings();
  std::unique_ptr<CaseBuilder> builder = make_builder(placing, Command::place, unsaved);
  const Session session(
      context,
      [&] {
        Identity identity = builder->identity();
        identity["command"] = "place";
        return identity;
      },
      builder->checkpoint_seconds());
  Choice choice = choose(*builder->build(), placing, log);

  // What still holds of the first problem, the second says again with its own figures.
  log.clear_warnings();
  for (const std::string& warning : of_the_case) log.warn(warning);
  builder.reset();
  placing.placement.value().chosen = choice.points;
  builder = make_builder(placing, Command::place, unsaved);
  Results results = collect_placement(*builder->build(), placing, std::move(choice), log);
  close_summary(results.summary, log, context.world);
  return results;
}

}  // namespace eigenbayes::detail
