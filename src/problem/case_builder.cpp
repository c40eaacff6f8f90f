#include "problem/case_builder.hpp"

#include "core/error.hpp"
#include "fem/field_sampler.hpp"
#include "fem/integration.hpp"
#include "fem/poles.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/quadrature.hpp"
#include "priors/series.hpp"
#include "problem/candidates.hpp"
#include "problem/case_adaptation.hpp"
#include "problem/case_outputs.hpp"
#include "problem/data_outlook.hpp"
#include "problem/design.hpp"
#include "problem/functional_weight.hpp"
#include "problem/informed_tail.hpp"
#include "problem/matrix_keys.hpp"
#include "problem/mesh_warnings.hpp"
#include "problem/numbered_likelihood.hpp"
#include "problem/point_sources.hpp"
#include "problem/prior_truth.hpp"
#include "problem/sensor_map.hpp"

namespace eigenbayes::detail {
namespace {

/// A whole series' tail must serve all the numbers that the posterior allows. It is tried this many
/// prior standard deviations to each side of the numbers that fit, or else of their medians.
constexpr double near_a_fit = 0.3;
constexpr double across_the_prior = 2;

/// Whether a field is zero, but for single points and lines. Collective.
bool vanishes(const Space& space, const Coefficient& field) {
  const auto has_value = [](const Vector& values) {
    return std::ranges::any_of(values, [](double value) { return value != 0; });
  };
  // One point in each cell, where no round coordinate falls, settles it for all but narrow fields.
  const DistributedMesh& mesh = space.mesh();
  std::vector<Point> inside{{0.2718281828, 0.3141592654, 0.1414213562}};
  std::fill(inside[0].begin() + mesh.dim(), inside[0].end(), 0);
  bool found = has_value(values_at(mesh, field, sites_in_every_cell(mesh.local(), inside)));
  if (space.comm().any(found)) return false;
  sample_field(space, field,
               [&](const FieldSamples& samples) { found = found || has_value(samples.values); });
  return !space.comm().any(found);
}

class Builder final : public CaseBuilder {
 public:
  Builder(const Case& setup, Command command, Context& context)
      : plan_(setup, command, context), setup_(setup), log_(context.log) {
    const Log::Stage stage(log_, "mesh");
    allocation_ =
        allocate(plan_.work, setup.parallel,
                 {plan_.domain.size_key(), setup.data.table ? "data.file" : "truth.points"},
                 setup.origin, context.world);
    mesh_.emplace(plan_.domain, plan_.work, allocation_, plan_.boundary(), materials(),
                  context.world, log_);
    adaptation_.emplace(plan_, *mesh_);
    validate_fields();
    place_points();
    if (command == Command::check) rehearsed_solves_ = adaptation_->rehearse();
    // A study's groups each run all the chains of a replicate.
    if (plan_.samples() && command == Command::run) {
      SamplerOptions& sampler = plan_.inference.sampler;
      sampler.chains = choose_chains(sampler, context, present().grid.ensemble.size());
    }
  }

  RunPlan plan() const override {
    Workload work = mesh_->workload();
    work.solves_per_column = rehearsed_solves_.value_or(work.solves_per_column);
    return {plan_.traits.name, work, allocation_, plan_.data->size(), plan_.domain.can_adapt()};
  }
  double checkpoint_seconds() const override { return setup_.checkpoint_seconds; }
  const InferenceOptions& inference() const override { return plan_.inference; }
  Identity identity() const override { return plan_.identity(); }
  std::unique_ptr<const InverseProblem> build() override;

 private:
  const Discretisation& present() const { return *mesh_->present(); }

  Materials materials() const;
  void validate_fields() const;
  void validate_priors(std::span<const Site> sites) const;
  void place_points();

  void add_report(InverseProblem& problem) const;
  std::shared_ptr<PriorTruth> add_simulation(InverseProblem& problem) const;
  std::vector<Vector> nearby_numbers() const;
  void close_priors(InverseProblem& problem, const CaseOutputs& outputs) const;
  void prepare_placement(InverseProblem& problem) const;
  FittedModel fit(InverseProblem& problem, const Coordinates& coordinates) const;

  CasePlan plan_;
  const Case& setup_;
  Log& log_;
  Allocation allocation_;
  std::optional<AdaptiveMesh> mesh_;
  std::optional<CaseAdaptation> adaptation_;
  std::optional<int> rehearsed_solves_;
};

// The steps of the constructor.

Materials Builder::materials() const {
  if (!plan_.has_model()) return {};
  std::vector<Field> guesses;
  const Equation* equation = plan_.stated.equation.get();
  for (int k = 0; k < (equation == nullptr ? 1 : std::ssize(equation->options.unknowns)); ++k) {
    if (!plan_.physics->role(k).is_material) continue;
    if (setup_.truth && !plan_.draws_truth() && plan_.data->values.empty())
      guesses.push_back(
          setup_.truth->of.at(equation == nullptr ? "field" : equation->options.unknowns[k].name)
              .field);
    if (k < std::ssize(plan_.fields) && plan_.fields[k].options.mean)
      guesses.push_back(plan_.fields[k].options.mean.value());
  }
  return {*plan_.physics, std::move(guesses)};
}

// Later stages check every value that they use, but this look comes before anything is written.
void Builder::validate_fields() const {
  constexpr std::int64_t small_mesh = 5000;  // whose large cells get 5 points along each axis
  const Level& level = present().level;
  const DistributedMesh& mesh = level.mesh();
  const Quadrature rule =
      gauss_rule(mesh.local().reference(), mesh.total_cells() < small_mesh ? 5 : 1);
  const std::vector<Site> sites = sites_in_every_cell(mesh.local(), rule.points);
  if (plan_.physics && (plan_.has_model() || !plan_.stated.equation))
    plan_.physics->validate(level, sites);
  validate_priors(sites);
  if (const std::optional<Truth> truth = plan_.truth(mesh)) {
    const Equation* equation = plan_.stated.equation.get();
    for (std::size_t k = 0; k < truth->unknowns.size(); ++k) {
      if (equation != nullptr && equation->options.unknowns[k].extent != Extent::body) continue;
      validate_field(mesh, truth->unknowns[k], sites);
      if (plan_.physics && plan_.physics->role(static_cast<int>(k)).is_material)
        require_finite_resistance(mesh, truth->unknowns[k]);
    }
  }
  for (const FunctionalOptions& functional : setup_.functionals) {
    if (!functional.is_on_body()) continue;
    const Coefficient weight = bind(functional.weight, mesh.local());
    validate_field(mesh, weight, sites);
    if (functional.is_average) body_weight(functional, level.space);
    if (functional.is_extreme()) {
      require_places(search_space(level.space, weight, 1), level.space.size(), functional);
      if (functional.subject == Subject::state)
        refuse_extreme_at_sources(plan_.physics->point_sources(), mesh, functional);
      continue;
    }
    if (!vanishes(level.space, weight)) continue;
    log_.warn(fmt::format(
        "{} is zero throughout the domain, so the functional \"{}\" is 0 whatever the data are. "
        "Check its coordinates and their units. For the value at a point, use output.probes.",
        functional.weight.origin, functional.name));
  }
  const BoundaryOptions boundary = plan_.boundary();
  for (int part = 0; part < std::ssize(boundary.conditions); ++part) {
    const BoundaryCondition& condition = boundary.conditions[part];
    const Coefficient transfer = bind(condition.transfer, mesh.local());
    const Coefficient value = bind(condition.value, mesh.local());
    require_integrable(mesh, transfer, boundary, part);
    require_integrable(mesh, value, boundary, part);
  }
  level.boundary.values_on({BoundaryKind::dirichlet});
  level.boundary.flux_load();
}

void Builder::validate_priors(std::span<const Site> sites) const {
  const Level& level = present().level;
  const DistributedMesh& mesh = level.mesh();
  for (const PriorOptions& options : setup_.unknowns.fields) {
    if (options.mean) validate_field(mesh, bind(*options.mean, mesh.local()), sites);
    if (const std::size_t axes = options.covariance->needs(mesh.dim()).blocks.size();
        axes > 1 && std::cmp_not_equal(axes, mesh.dim())) {
      refuse("{} needs one count for each of the mesh's {} axes.",
             setup_.origin(options.key + ".blocks"), mesh.dim());
    }
  }
  for (const PlannedField& field : plan_.fields) {
    if (plan_.domain.can_adapt() || !field.covariance->given_modes()) continue;
    if (const std::int64_t unknowns = level.family(field.covariance->fixed_nodes()).unknowns();
        unknowns < field.modes) {
      refuse(
          "{} = {} exceeds the {} unknowns of this mesh. Ask for fewer modes, or leave out "
          "mesh.degree to have the mesh refined.",
          setup_.origin(field.options.key + ".modes"), field.modes, unknowns);
    }
  }
}

void Builder::place_points() {
  const DistributedMesh& mesh = present().mesh;
  Measurements& data = *plan_.data;
  if (plan_.command == Command::basis) data = {};
  if (plan_.places()) {
    add_candidates(plan_, mesh, *plan_.sensor_plan, data);
  } else if (data.file.empty() && data.size() > 0) {
    const TruthOptions& truth = setup_.truth.value();
    data.spread_over(design_points(mesh, truth.design, truth.points.value(), plan_.inference.seed,
                                   setup_.origin("truth.points")));
  }
  if (plan_.command == Command::check && setup_.placement && !plan_.places())
    given_candidates(plan_, mesh, 1);
  mesh_->place_sensors(data);
  if (plan_.has_model()) {
    const bool has_states = plan_.command == Command::run && !plan_.state_times().empty();
    refuse_readings_at_sources(plan_.physics->point_sources(), mesh, data,
                               has_states ? &plan_.probes : nullptr);
  }
  locate_all(plan_.probes, mesh, plan_.domain.reach(), false, log_);
  for (const SectionOptions& section : setup_.output.sections) {
    if (std::ssize(section.from) == mesh.dim() && std::ssize(section.to) == mesh.dim()) continue;
    refuse("{} needs {} coordinates in `from` and in `to`, as the mesh has.", section.origin,
           mesh.dim());
  }
}

// The steps of build().

void Builder::add_report(InverseProblem& problem) const {
  const Level& level = present().level;
  const FixedNodes fixed = plan_.has_model() ? FixedNodes::dirichlet_parts
                                             : plan_.fields.at(0).covariance->fixed_nodes();
  ProblemReport& report = problem.report = {.model = plan_.traits.name,
                                            .ranks_per_solve = allocation_.ranks_per_solve,
                                            .dimension = plan_.domain.dim(),
                                            .cells = level.mesh().total_cells(),
                                            .degree = level.space.degree(),
                                            .unknowns = level.family(fixed).unknowns()};
  report.units = setup_.output.units;
  if (plan_.data->size() > 0) {
    report.observations = plan_.data->size();
    report.missing_observations = plan_.data->missing;
  }
  if (const auto stepping =
          plan_.has_model() ? problem.model->map().time_stepping() : std::nullopt) {
    report.solves_per_mode = stepping->solves;
    report.time_stepping_error = stepping->error;
  }
  for (std::size_t k = 0; k < problem.unknowns.size(); ++k) {
    const Prior& prior = *problem.unknowns[k].prior;
    if (problem.unknowns[k].history() != nullptr) report.knots = prior.dimension();
    const Series* series = prior.series();
    if (series == nullptr) continue;
    const PlannedField& field = plan_.fields[k];
    if (!series->tail_variance) {
      report.chosen[field.options.key + ".modes"] =
          field.covariance->given_modes().value_or(std::min(field.modes, series->modes));
    }
    warn_of_basis(*series, level, plan_.domain, log_);
    if (k > 0) continue;
    report.eigenvalues.assign(series->basis.values.begin(),
                              series->basis.values.begin() + series->modes);
    report.eigenvalue_error = series->eigenvalue_error;
    report.is_whole_series = series->tail_variance != nullptr;
  }
}

/// Returns what draws the truths, if they come from the prior.
std::shared_ptr<PriorTruth> Builder::add_simulation(InverseProblem& problem) const {
  std::shared_ptr<PriorTruth> drawn;
  std::function<Replicate(int)> exact;
  const std::uint64_t seed = plan_.inference.seed;
  if (plan_.draws_truth()) {
    const std::vector<Point> points =
        plan_.command == Command::study ? coverage_design(plan_, present()) : std::vector<Point>();
    PriorTruth::Wanted wanted{setup_.functionals,
                              plan_.state_time(),
                              {},
                              Partition::whole(static_cast<int>(points.size()))};
    if (plan_.fields.empty()) {
      for (const Point& time : points) wanted.sites.push_back({0, {}, time});
    } else {
      Located located = Locator(present().mesh).locate(points, {});
      wanted.sites = std::move(located.sites);
      wanted.entries = std::move(located.entries);
    }
    drawn = std::make_shared<PriorTruth>(*problem.model, setup_.unknowns.numbers, wanted, seed);
    exact = [drawn](int number) { return drawn->draw(number); };
  } else {
    exact = [values = present().sensors.entries.gather(problem.model->true_readings())](
                int /*number*/) { return Replicate{values}; };
  }
  const TruthOptions& truth = setup_.truth.value();
  NoiseModel noise = plan_.data->noise();
  // Beside a table that infers its sigma, the others keep their own.
  for (int row = 0; row < std::ssize(noise.sigma) && truth.sigma; ++row) {
    if (noise.is_scaled(row) || !plan_.scales.noise) noise.sigma[row] = *truth.sigma;
  }
  noise.correlation_time = truth.correlation_time.value_or(noise.correlation_time);
  problem.simulate = [exact, noise, seed](int number) {
    Replicate replicate = exact(number);
    add_noise(replicate.values, noise, seed, number);
    return replicate;
  };
  return drawn;
}

std::vector<Vector> Builder::nearby_numbers() const {
  const std::vector<Number>& numbers = setup_.unknowns.numbers;
  const Vector& centre = adaptation_->nominal_coordinates();
  const double step = adaptation_->is_piloted() ? near_a_fit : across_the_prior;
  std::vector<Vector> all;
  for (std::size_t moved = 0; moved < numbers.size(); ++moved) {
    for (const double side : {-step, step}) {
      Vector& values = all.emplace_back();
      for (std::size_t k = 0; k < numbers.size(); ++k)
        values.push_back(numbers[k].prior.value(centre[k] + (k == moved ? side : 0)));
    }
  }
  return all;
}

void Builder::close_priors(InverseProblem& problem, const CaseOutputs& outputs) const {
  const TailViewers viewers{*problem.model, outputs.functionals(), outputs.maps(),
                            nearby_numbers()};
  for (int k = 0; k < std::ssize(plan_.fields); ++k) {
    const PlannedField& field = plan_.fields[k];
    if (const int columns = field.modes + (field.spectrum ? expected_directions : 0); columns > 0)
      problem.model->map().expect_columns(columns);
    if (OpenPrior* open = problem.unknowns[k].prior->open())
      add_informed_directions(*open, k, viewers, log_);
  }
}

void Builder::prepare_placement(InverseProblem& problem) const {
  CaseOutputs outputs(plan_, problem);
  problem.sensor_map = std::make_shared<SensorMap>(*problem.model, plan_.sensor_plan, plan_.domain);
  if (plan_.sensor_plan->candidates.empty()) {
    close_priors(problem, outputs);
  } else {
    for (int k = 0; k < std::ssize(plan_.fields); ++k) {
      if (OpenPrior* open = problem.unknowns[k].prior->open())
        close_for_candidates(*open, k, *problem.sensor_map,
                             {*problem.model, outputs.functionals(), outputs.maps()}, log_);
    }
  }
  outputs.complete_numbers(
      problem.coordinates.emplace(problem.unknowns, numbers_of(plan_, problem, {})));
}

FittedModel Builder::fit(InverseProblem& problem, const Coordinates& coordinates) const {
  const ForwardModel& model = *problem.model;
  if (plan_.is_numbered()) {
    // A study's replicates each have numbers of their own.
    Vector start = adaptation_->nominal_coordinates();
    std::ranges::copy(adaptation_->nominal_shapes(), std::back_inserter(start));
    start.resize(coordinates.numbers().all.size());
    return numbered_likelihood(model, coordinates, plan_.inference.method == MethodKind::conjugate,
                               plan_.data->values.empty() ? Vector() : std::move(start));
  }
  if (!plan_.traits.is_linear) return direct_likelihood(model);
  if (!plan_.uses_matrix()) return reduced_likelihood(model, log_);

  auto store = std::make_unique<ColumnStore>();
  const auto terms = matrix_terms(model, setup_.model.boundary, setup_.settings);
  if (Checkpoint* checkpoint = plan_.context.checkpoint(); checkpoint != nullptr && terms)
    store = std::make_unique<ColumnFiles>(*checkpoint, "forward-", *terms, plan_.context.world);
  if (std::optional<double>& error = problem.report.time_stepping_error) {
    error = std::max(*error, store->stored_error());
    log_.say(fmt::format("time-stepping: {} solves a mode, error at most {:.1e}",
                         problem.report.solves_per_mode.value_or(0), *error));
  }
  return matrix_likelihood(model, *store, setup_.output.keep_basis, log_);
}

std::unique_ptr<const InverseProblem> Builder::build() {
  Context& context = plan_.context;
  if (Checkpoint* checkpoint = context.checkpoint()) {
    const bool is_same_run = context.store->is_resumed() && plan_.command != Command::study;
    const bool has_basis = !plan_.fields.empty() && plan_.domain.goal().needs.is_spectral;
    // Another run's mesh is worth having only for its basis.
    if (!is_same_run && !has_basis) checkpoint->remove("mesh.");
    const bool had_less = !plan_.released.empty() && plan_.fields.at(0).spectrum;
    mesh_->continue_from(*checkpoint, is_same_run && !had_less);
  }
  auto problem = std::make_unique<InverseProblem>(present().grid);
  adaptation_->adapt(*problem);
  problem->discretisation = mesh_->present();
  problem->data = plan_.data;
  problem->boundary = setup_.model.boundary;
  problem->reach = plan_.domain.reach();
  problem->truth = plan_.truth(present().mesh);
  add_report(*problem);
  if (!plan_.has_model()) {
    problem->unknowns[0].prior->open();  // for draws of its tail
    return problem;
  }

  adaptation_->judge(*problem);
  const Log::Stage stage(log_, "forward");
  if (plan_.places()) {
    prepare_placement(*problem);
    return problem;
  }
  const std::shared_ptr<PriorTruth> drawn =
      plan_.data->values.empty() ? add_simulation(*problem) : nullptr;
  if (plan_.command == Command::simulate) return problem;
  if (drawn && plan_.command == Command::run) problem->truth = drawn->truth(0);

  CaseOutputs outputs(plan_, *problem);
  close_priors(*problem, outputs);
  const Coordinates& coordinates = problem->coordinates.emplace(
      problem->unknowns,
      numbers_of(plan_, *problem, plan_.is_numbered() ? problem->values() : Vector()));
  problem->report.parameters = coordinates.dimension();
  FittedModel fitted = fit(*problem, coordinates);
  problem->likelihood = std::move(fitted.likelihood);
  // Where the scales are among the numbers, a method needs only the likelihood's constant.
  problem->likelihood.scale_priors = scale_priors(
      plan_.is_numbered() ? UnknownScales() : plan_.scales, *plan_.data,
      plan_.fields.empty() ? Prior::Properties() : problem->unknowns[0].prior->properties(),
      [&] { return fitted.readings.at(Vector(coordinates.dimension())); });
  problem->guesses_correlation =
      plan_.scales.correlation_time && !setup_.data.infer_correlation_time;
  problem->outputs.readings = std::move(fitted.readings);
  if (!plan_.fields.empty() && (plan_.fields[0].role.is_initial || !plan_.stated.equation))
    problem->late_start =
        describe_late_start(plan_.outlook, *plan_.data, present().mesh.bounds().diameter());
  const Log::Stage asking(log_, "posterior");
  outputs.complete(coordinates);
  if (problem->outputs.states) problem->outputs.states->mesh_error = adaptation_->state_errors();
  return problem;
}

}  // namespace

std::unique_ptr<CaseBuilder> make_builder(const Case& setup, Command command, Context& context) {
  return std::make_unique<Builder>(setup, command, context);
}

std::optional<std::string> adaptation_key(const Case& setup) {
  const std::optional<std::string> physics = setup.model.physics->key(true);
  const std::vector<PriorOptions>& fields = setup.unknowns.fields;
  // Only a basis is worth the finer mesh that another case may have left.
  if (!physics || fields.empty() || !fields[0].covariance->needs(1).is_spectral)
    return std::nullopt;
  return fmt::format("{} {} {} {} {}", setup.mesh.key(), setup.model.physics->traits().name,
                     *physics, setup.model.boundary.key(true), setup.model.time.value_or(-1));
}

}  // namespace eigenbayes::detail
