#include "problem/case_adaptation.hpp"

#include <cmath>

#include "core/error.hpp"
#include "inference/conditional_method.hpp"
#include "inference/shape_fit.hpp"
#include "physics/equation_physics.hpp"
#include "priors/constant_prior.hpp"
#include "priors/matern.hpp"
#include "problem/knots.hpp"
#include "problem/mesh_warnings.hpp"
#include "problem/numbered_likelihood.hpp"
#include "problem/point_sources.hpp"
#include "problem/prior_resolution.hpp"
#include "problem/run_time.hpp"

namespace eigenbayes::detail {
namespace {

/// A basis that misses its target by this much says little about the readings.
constexpr double far_off_excess = 30;
/// About how many numbers data determine, at most, under a prior that does not say.
constexpr int typical_parameters = 100;
/// The directions of a tail count this many times as parameters. What the mesh does to them is much
/// like another draw of the prior's fine detail, and moves the answer little.
constexpr int tail_weight = 4;
/// The variance that a prior may leave out. An initial state can be read where nothing has smoothed
/// the fine scales away.
constexpr double neglected_initial_variance = 1e-6;
constexpr double neglected_smoothed_variance = 1e-4;
/// It must also be below this share of the least variance that the data can leave.
constexpr double neglected_posterior_share = 0.01;
/// With an unknown scale, the data may prove this many times as informative as the working values
/// say.
constexpr double information_in_reserve = 1000;
/// Fitted shapes are rounded to this many of their priors' sds, so that the layout's rounding very
/// seldom changes them, and kept within so many of the medians.
constexpr double shape_step = 0.25;
constexpr double farthest_shape = 4;
/// Nodes this many times as far apart as a fitted length would have them will do. The mesh is
/// refined for it only up to so many nodes, by dimension.
constexpr double tolerated_spacing = 1.5;
constexpr std::array affordable_nodes{4000.0, 10000.0, 10000.0};

/// Raises `oversize` where the nodes are too far apart for a fitted covariance.
void add_oversize_for_shape(const Space& space, const Covariance& fitted, Vector& oversize) {
  const DistributedMesh& mesh = space.mesh();
  const double spacing =
      std::max(tolerated_spacing * fitted.needs(mesh.dim()).node_spacing,
               std::pow(mesh.measure() / affordable_nodes[mesh.dim() - 1], 1.0 / mesh.dim()));
  oversize.resize(mesh.local().cell_count());
  for (int cell = 0; cell < std::ssize(oversize); ++cell)
    oversize[cell] = std::max(oversize[cell], node_spacing(space, cell) / spacing);
}

}  // namespace

NumberSet numbers_of(const CasePlan& plan, const InverseProblem& problem, const Vector& values) {
  if (!plan.is_numbered()) return {};
  const ForwardModel& model = *problem.model;
  const ScalePriors priors = scale_priors(
      plan.scales, model.data,
      plan.fields.empty() ? Prior::Properties() : problem.unknowns[0].prior->properties(), [&] {
        return model.discretisation.sensors.entries.gather(model.central_readings(model.map()));
      })(values);
  NumberSet numbers{.all = plan.setup.unknowns.numbers,
                    .of_equation = static_cast<int>(plan.setup.unknowns.numbers.size()),
                    .scale_unit = priors.prior.unit,
                    .sigma_unit = priors.noise.unit};
  for (const PlannedField& field : plan.fields) {
    numbers.all.insert(numbers.all.end(), field.shapes.begin(), field.shapes.end());
    numbers.of_shapes += static_cast<int>(field.shapes.size());
  }
  const auto add = [&](const char* name, double median) {
    numbers.all.push_back({name, NumberPrior::log_normal(median, std::exp(ScalePrior::log_sd))});
    return static_cast<int>(numbers.all.size()) - 1;
  };
  if (priors.prior.unknown) numbers.scale = add("scale", priors.prior.median * priors.prior.unit);
  if (priors.noise.unknown) numbers.sigma = add("sigma", priors.noise.median * priors.noise.unit);
  if (plan.scales.correlation_time)
    numbers.correlation_time = add("correlation_time", typical_correlation_time(model.data));
  return numbers;
}

CaseAdaptation::CaseAdaptation(const CasePlan& plan, AdaptiveMesh& mesh)
    : plan_(plan),
      mesh_(mesh),
      log_(plan.context.log),
      stated_(plan.stated),
      physics_(plan.physics) {
  for (std::size_t k = 0; k < stated_.numbers.size(); ++k) {
    constexpr double farthest = 5;  // for a truth at or beyond the end of a uniform prior
    nominal_coordinates_.push_back(std::clamp(
        plan.setup.unknowns.numbers[k].prior.coordinate(stated_.numbers[k]), -farthest, farthest));
  }
  is_piloted_ = plan.data->values.empty() && !plan.places() &&
                !(plan.draws_truth() && plan.command == Command::study);
}

PriorRequest CaseAdaptation::request_for(int number) const {
  const PlannedField& field = plan_.fields[number];
  PriorRequest request{.sd = field.sd,
                       .modes = field.modes,
                       .tolerance = plan_.domain.eigenvalue_tolerance(),
                       .can_refine = plan_.domain.can_adapt(),
                       .on_every_group = plan_.has_model() && !plan_.uses_matrix(),
                       .neglected_variance = field.role.is_initial ? neglected_initial_variance
                                                                   : neglected_smoothed_variance,
                       .keep_basis = plan_.setup.output.keep_basis,
                       .eigensolver = plan_.setup.parallel.eigensolver};
  if (plan_.has_model()) {
    ReadPoints read = points_read(*plan_.data, field.role);
    request.read_points = std::move(read.points);
    if (field.spectrum) {
      request.neglected_variance =
          std::min(request.neglected_variance, neglected_posterior_share * read.least_variance /
                                                   std::pow(field.sd.value_or(1), 2));
    }
  }
  if (Checkpoint* checkpoint = plan_.context.checkpoint(); checkpoint != nullptr && number == 0) {
    request.store = [this, checkpoint](std::uint64_t key) {
      return std::make_unique<ColumnFiles>(*checkpoint, "basis-", ColumnTerms{key},
                                           plan_.context.world);
    };
  }
  return request;
}

/// False if the mesh is too small for the prior.
bool CaseAdaptation::add_field(int number, InverseProblem& problem, ErrorEstimate& error) const {
  const PlannedField& field = plan_.fields[number];
  const PriorRequest request = request_for(number);
  std::unique_ptr<Prior> prior =
      field.covariance->discretise(present().support(), request, error, log_);
  if (!prior) return false;

  const Level& level = present().level;
  const PriorOptions& options = field.options;
  // G comes from the eigenfunctions alone, so there a jump in the mean needs no Gauss points.
  const bool is_continuous =
      prior->properties().is_continuous &&
      (!options.mean || options.mean->by_region.empty() || !request.on_every_group);
  problem.unknowns.push_back({options.name, level.space, std::move(prior), options.link,
                              options.mean ? bind(*options.mean, level.mesh().local())
                              : physics_ && number == 0
                                  ? physics_->default_mean(level, options.link)
                                  : Coefficient::constant(0),
                              is_continuous, field.spectrum, field.covariance});
  return true;
}

/// Replaces the unknowns that are no fields.
void CaseAdaptation::add_others(InverseProblem& problem, int subdivision) const {
  problem.model.reset();
  while (problem.unknowns.size() > plan_.fields.size()) problem.unknowns.pop_back();
  if (!plan_.has_priors()) return;
  const Space& space = present().level.space;
  const UnknownOptions& options = plan_.setup.unknowns;
  for (const auto& [name, prior] : options.constants) {
    problem.unknowns.push_back({name, space, std::make_unique<ConstantPrior>(prior.slope(0)),
                                Link::identity, Coefficient::constant(prior.value(0)), true});
  }
  if (options.histories.empty()) return;
  double length = infinity;
  for (const HistoryPriorOptions& history : options.histories)
    length = std::min(length, history.covariance.length);
  Vector knots = history_knots(plan_.all_times(), length, subdivision);
  if (std::ranges::any_of(options.histories, [](const auto& one) { return one.covariance.nu < 1; }))
    knots = graded_towards(std::move(knots), plan_.setup.output.times);
  for (const HistoryPriorOptions& history : options.histories) {
    // Without its expression the mean, like the rest, is linear between the knots.
    problem.unknowns.push_back({history.name,
                                space,
                                std::make_unique<HistoryPrior>(knots, history.covariance),
                                history.link,
                                {function_of_time(history.mean).at},
                                true});
  }
}

void CaseAdaptation::add_model(InverseProblem& problem) const {
  const bool is_simulated = plan_.data->values.empty();
  problem.model.reset();
  problem.physics = physics_;
  problem.model = std::make_unique<ForwardModel>(
      *physics_, present(), *plan_.data, problem.unknowns,
      ForwardModel::Setting{is_simulated ? plan_.truth(present().mesh) : std::nullopt,
                            is_simulated && plan_.draws_truth(),
                            plan_.scales.any() || plan_.has_shapes(), plan_.setup.origin,
                            stated_.numbers, !plan_.has_priors()});
}

// A prior's median may be far from the numbers that fit, and the mesh must suit those. Chains do
// without, since a resumed one must find the same coordinates.
void CaseAdaptation::pilot(InverseProblem& problem) {
  const Vector& values = plan_.data->values;
  const Coordinates coordinates(problem.unknowns, numbers_of(plan_, problem, values));
  nominal_coordinates_ =
      likeliest_numbers(numbered_problem(*problem.model, coordinates, Use::few, true), values,
                        problem.grid, log_)
          .z;
  nominal_coordinates_.resize(stated_.numbers.size());
  for (std::size_t k = 0; k < nominal_coordinates_.size(); ++k)
    stated_.numbers[k] = coordinates.numbers().all[k].prior.value(nominal_coordinates_[k]);
  problem.model.reset();
  physics_ = equation_physics(stated_);
  is_piloted_ = true;
  add_model(problem);
}

/// Makes one field's prior anew on the present mesh, which has held it before, and drops the model.
void CaseAdaptation::rediscretise(int number, const PriorRequest& request,
                                  InverseProblem& problem) const {
  problem.model.reset();
  Unknown& unknown = problem.unknowns[number];
  ErrorEstimate unused;
  unknown.prior = unknown.covariance->discretise(present().support(), request, unused, log_);
}

/// The readings, or those of a given truth with noise. Empty where truths are drawn.
Vector CaseAdaptation::values_to_fit(const InverseProblem& problem) const {
  if (!problem.model->truth) return plan_.data->values;
  Vector values = present().sensors.entries.gather(problem.model->true_readings());
  add_noise(values, plan_.data->noise(), plan_.inference.seed, 0);
  return values;
}

// A prior is most accurate near the shapes for which it was made, and the mesh must suit those that
// fit. Each mesh starts from the medians, since a resumed chain must find the same coordinates.
void CaseAdaptation::fit_shapes(InverseProblem& problem) {
  const Vector values = values_to_fit(problem);
  if (values.empty()) return;
  Vector found;
  {
    const Coordinates coordinates(problem.unknowns, numbers_of(plan_, problem, values));
    const bool integrates = plan_.inference.method == MethodKind::conjugate;
    NumberedProblem numbered = numbered_problem(*problem.model, coordinates, Use::few, integrates);
    numbered.start = nominal_coordinates_;
    numbered.start.resize(numbered.numbers.size());
    found = integrates ? likeliest_numbers(numbered, values, problem.grid, log_).z
                       : ShapeFit(numbered, values, problem.grid, log_).numbers().z;
  }
  nominal_shapes_.clear();
  for (int k = 0; k < std::ssize(plan_.fields); ++k) {
    const PlannedField& field = plan_.fields[k];
    if (field.shapes.empty()) continue;
    Vector fitted;
    for (const Number& shape : field.shapes) {
      const double z = found[nominal_coordinates_.size() + nominal_shapes_.size()];
      nominal_shapes_.push_back(
          std::clamp(shape_step * std::round(z / shape_step), -farthest_shape, farthest_shape));
      fitted.push_back(shape.prior.value(nominal_shapes_.back()));
      log_.say(fmt::format("prior: {} is about {:.2g}", shape.name, fitted.back()));
    }
    Unknown& unknown = problem.unknowns[k];
    unknown.covariance = field.covariance->with_shapes(fitted);
    unknown.spectrum = unknown.covariance->spectrum(plan_.domain.weyl(), field.sd);
    rediscretise(k, request_for(k), problem);
  }
  add_model(problem);
}

// Only the model can say how sharp the data are in the units of a source or a conductivity. Nothing
// is kept from earlier meshes, since a resumed chain must find the same coordinates.
void CaseAdaptation::sharpen_priors(InverseProblem& problem) {
  too_sharp_for_.clear();
  for (int k = 0; k < std::ssize(plan_.fields); ++k) {
    const PlannedField& field = plan_.fields[k];
    const std::unique_ptr<Prior>& prior = problem.unknowns[k].prior;
    if (!field.spectrum || neglected_share(*prior) == 0) continue;
    const double information = total_information(*problem.model, k);
    if (!std::isfinite(information)) continue;
    const double allowed = neglected_posterior_share / (1 + information) /
                           (plan_.scales.any() ? information_in_reserve : 1);
    if (allowed < neglected_share(*prior)) {
      PriorRequest request = request_for(k);
      // A power of ten, which does not change with the layout's rounding.
      request.neglected_variance = std::pow(10, std::floor(std::log10(allowed)));
      rediscretise(k, request, problem);
      add_model(problem);
    }
    if (information * neglected_share(*prior) > 1) too_sharp_for_.push_back(field.options.key);
  }
}

void CaseAdaptation::prepare_model(InverseProblem& problem) {
  const Log::Stage stage(log_, "forward");
  add_others(problem, 1);
  add_model(problem);
  if (!is_piloted_ && !plan_.data->values.empty() && !stated_.numbers.empty() &&
      plan_.inference.method == MethodKind::conjugate)
    pilot(problem);
  if (plan_.has_shapes()) fit_shapes(problem);
  sharpen_priors(problem);
  if (plan_.setup.unknowns.histories.empty() || !plan_.has_priors()) return;
  if (const int subdivision = needed_subdivision(*problem.model); subdivision > 1) {
    add_others(problem, subdivision);
    add_model(problem);
  }
}

/// How many times too wide each cell is for the priors' detail, as far as that is known beforehand.
/// With `fitted`, that is for the shapes that those unknowns have.
Vector CaseAdaptation::oversize(std::span<const Unknown> fitted) const {
  Vector factors;
  const Space& space = present().level.space;
  for (const PlannedField& field : plan_.fields) {
    if (!plan_.has_model() || !field.spectrum) continue;
    const auto unknown = static_cast<int>(&field - plan_.fields.data());
    const Spectrum& spectrum = fitted.empty() ? *field.spectrum : fitted[unknown].spectrum.value();
    if (!fitted.empty() && !field.shapes.empty() && plan_.domain.can_adapt())
      add_oversize_for_shape(space, *fitted[unknown].covariance, factors);
    const std::optional<Coefficient> diffusivity = physics_->diffusivity(space.mesh().local());
    if (diffusivity && field.role.is_initial) {
      const Vector more =
          oversize_at_sensors(present(), spectrum, plan_.outlook, *diffusivity, plan_.data->times);
      factors.resize(more.size());
      for (std::size_t cell = 0; cell < more.size(); ++cell)
        factors[cell] = std::max(factors[cell], more[cell]);
    }
    if (plan_.setup.functionals.empty()) continue;
    const SeenDetail seen =
        seen_detail(spectrum, plan_.outlook,
                    std::max(field.modes, std::min(plan_.outlook.sensors, typical_parameters)),
                    *plan_.data, field.role);
    add_oversize_at_weights(space, spectrum, seen, plan_.setup.functionals, unknown, factors);
    // A nonlinear model would pay for the finer mesh in every solve.
    if (plan_.domain.can_adapt() && plan_.traits.is_linear)
      add_oversize_for_extremes(space, spectrum, seen, plan_.setup.functionals, unknown, factors);
  }
  return factors;
}

/// What is wrong with the present mesh, as far as that takes no solve.
ErrorEstimate CaseAdaptation::foreseen_error(std::span<const Unknown> fitted) {
  ErrorEstimate error;
  Vector factors = oversize(fitted);
  const auto largest = [&] {
    return plan_.context.world.max(factors.empty() ? 0 : std::ranges::max(factors));
  };
  detail_oversize_ = largest();
  if (plan_.has_model() && plan_.domain.mesh_is_free())
    add_oversize_at_sources(physics_->point_sources(), present().mesh, *plan_.data, factors);
  if (const double factor = largest(); factor > 1 && plan_.domain.can_adapt()) {
    error.excess = std::pow(factor, 2 * present().level.space.degree());
    error.oversize = std::move(factors);
  }
  return error;
}

std::optional<int> CaseAdaptation::rehearse() {
  // A run that solves at every step is long, and its cost grows steeply with the mesh.
  const double most_seconds = plan_.domain.goal().solves_every_step ? 3 : 0.8;
  std::optional<int> solves;
  const auto look = [&] {
    ErrorEstimate error = foreseen_error();
    if (error.excess > 1 || !plan_.domain.can_adapt() || plan_.places() ||
        assessment_seconds(mesh_.workload()) > most_seconds)
      return error;
    InverseProblem problem(present().grid);
    assess(problem, error);
    if (const auto stepping = problem.model ? problem.model->map().time_stepping() : std::nullopt)
      solves = stepping->solves;
    return error;
  };
  mesh_.adapt(look, [] {});
  return solves;
}

/// Builds the unknowns and the model on the present mesh, as far as it takes to find it wanting.
void CaseAdaptation::assess(InverseProblem& problem, ErrorEstimate& error) {
  const Domain& domain = plan_.domain;
  for (int k = 0; k < std::ssize(plan_.fields); ++k) {
    if (!add_field(k, problem, error)) return;
  }
  if (!plan_.has_model() || (error.excess > far_off_excess && domain.mesh_is_free())) return;
  prepare_model(problem);
  const Log::Stage stage(log_, "error_estimate");
  if (!nominal_shapes_.empty()) {
    ErrorEstimate for_shapes = foreseen_error(problem.unknowns);
    error.excess = std::max(error.excess, for_shapes.excess);
    error.oversize = std::move(for_shapes.oversize);
  }
  for (int k = 0; k < std::ssize(plan_.fields); ++k) {
    const PlannedField& field = plan_.fields[k];
    const bool is_foreseen =
        plan_.traits.states_its_unknowns
            ? field.role.is_initial && plan_.traits.is_linear && plan_.traits.spreads_evenly
            : plan_.traits.is_linear;
    if (!field.spectrum || is_foreseen) continue;
    // Like the variance above the nodes' wavenumber, times their volume.
    detail_oversize_ =
        std::max(detail_oversize_, std::pow(add_unresolved_detail(*problem.model, k, error),
                                            0.5 / problem.unknowns[k].spectrum.value().alpha));
  }
  // On a large mesh that the user fixed, the next degree would cost more than the run.
  if (!domain.can_adapt() && !finer_solve_is_cheap(mesh_.workload().mesh)) return;
  auto dimension = static_cast<int>(stated_.numbers.size());
  for (const Unknown& unknown : problem.unknowns) dimension += unknown.prior->dimension();
  std::optional<StateReadout> states;
  if (const std::vector<Point> points = state_points(plan_); !points.empty()) {
    const Located located = locate_again(Locator(present().mesh), points, domain);
    states.emplace(plan_.state_times(), located.sites, located.entries);
  }
  prediction_error_ = estimate_prediction_error(
      *problem.model,
      {domain.tolerance(),
       plan_.uses_matrix() ? dimension + tail_weight * plan_.work.added_modes
                           : std::clamp(dimension, 1, typical_parameters),
       domain.can_adapt(), std::move(states)},
      error);
}

void CaseAdaptation::adapt(InverseProblem& problem) {
  bool assessed = false;
  const auto look = [&] {
    ErrorEstimate error = foreseen_error();
    if (error.excess > 1) return error;
    assess(problem, error);
    assessed = true;
    return error;
  };
  mesh_.adapt(look, [&] {
    assessed = false;
    prediction_error_.reset();
    problem.model.reset();
    problem.unknowns.clear();
  });
  if (ErrorEstimate unused; !assessed) assess(problem, unused);

  if (problem.unknowns.size() < plan_.fields.size()) {
    const PlannedField& field = plan_.fields[problem.unknowns.size()];
    refuse("{} needs {} unknowns at the least, and this mesh has {}. Give a finer mesh.",
           plan_.setup.origin(field.options.key + ".modes"), field.modes,
           present().level.family(field.covariance->fixed_nodes()).unknowns());
  }
  for (const Unknown& unknown : problem.unknowns) unknown.prior->save();
  problem.physics = physics_;
  if (plan_.has_model() && !problem.model) prepare_model(problem);
}

void CaseAdaptation::judge(InverseProblem& problem) const {
  const ReadingsUse use{
      .is_simulation = plan_.command == Command::simulate,
      .knows_noise = !plan_.setup.data.infer_sigma,
      .is_resumed = plan_.context.checkpoint() != nullptr && plan_.context.store->is_resumed(),
      .blurred_material = require_resolved_materials(*problem.model, plan_.domain, log_)};
  warn_of_sparse_knots(*problem.model, log_);
  warn_of_detail(detail_oversize_, plan_.domain, log_);
  for (const std::string& key : too_sharp_for_) {
    log_.warn(fmt::format(
        "The readings may fix the field to less than a millionth of {0}.sd, which is finer than "
        "its covariance can be computed, so error bars that small are not to be trusted. Check "
        "data.sigma, or give a smaller {0}.sd and a {0}.mean nearer to the field.",
        key));
  }
  if (!prediction_error_) return;
  problem.report.prediction_error = prediction_error_->value;
  judge_readings(*prediction_error_, use, present().level, plan_.domain, log_);
}

}  // namespace eigenbayes::detail
