#include "problem/case_plan.hpp"

#include "core/error.hpp"
#include "core/sorted.hpp"
#include "inference/chain_plan.hpp"
#include "physics/equation_physics.hpp"
#include "problem/data_outlook.hpp"
#include "problem/histories.hpp"
#include "problem/informed_tail.hpp"
#include "problem/prior_truth.hpp"
#include "problem/sections.hpp"
#include "spectral/fractional_power.hpp"

namespace eigenbayes::detail {
namespace {

/// A sampler stores each probe, state and time of a history with every draw.
constexpr double most_sampled_points = 20000;
/// The rows of states.csv.
constexpr double most_states = 2e6;
/// Even a prior without eigenfunctions gets a mesh that resolves this many.
constexpr int least_resolved_modes = 4;
/// The solves that stepping a column in time takes, for each factorisation.
constexpr int usual_solves = 15;
/// One mesh serves all the truths of a study. It is made for shapes this many of their priors' sds
/// finer than the medians.
constexpr double study_shape_sds = 1;

Domain load_domain(const Case& setup, Command command, Context& context) {
  const Log::Stage stage(context.log, "mesh");
  return {setup.mesh,
          setup.origin,
          context.world,
          context.log,
          {setup.model.boundary, context.trusts_drawing, command == Command::check}};
}

/// What suits two priors.
MeshNeeds joined(MeshNeeds a, const MeshNeeds& b) {
  a.is_whole = (a.is_whole || b.is_whole) && (a.is_whole || !a.is_spectral) &&
               (b.is_whole || !b.is_spectral);
  a.is_spectral = a.is_spectral || b.is_spectral;
  a.is_piecewise = a.is_piecewise && b.is_piecewise;
  a.node_spacing = std::min(a.node_spacing, b.node_spacing);
  if (a.blocks.empty()) a.blocks = b.blocks;
  return a;
}

/// The truth of an unknown history, which may use the known ones.
Coefficient true_history(const Field& field, const StatedEquation& stated) {
  Coefficient truth = function_of_time(field);
  truth.at = [field, histories = stated.histories](const Site& site) {
    Vector variables{site.x[0]};
    for (const KnownHistory& history : *histories) variables.push_back(history.at(site.x[0]));
    const double value = field.everywhere({}, variables);
    if (std::isfinite(value)) return value;
    refuse("{} is {} at t = {:.6g}. It must be finite.", field.origin, value, site.x[0]);
  };
  return truth;
}

}  // namespace

CasePlan::CasePlan(const Case& of, Command purpose, Context& within)
    : setup(of),
      command(purpose),
      context(within),
      inference(of.inference),
      domain(load_domain(of, purpose, within)),
      stated{of.model.equation, std::make_shared<std::vector<KnownHistory>>(), {}},
      physics(of.model.physics),
      traits(physics == nullptr ? PhysicsTraits{.is_linear = true} : physics->traits()) {
  const Log::Stage stage(context.log, "mesh");
  for (const std::string& warning : setup.warnings) context.log.warn(warning);
  for (int k = 0; k < std::ssize(setup.unknowns.fields) && has_priors(); ++k) {
    const PriorOptions& options = setup.unknowns.fields[k];
    const auto settled = options.covariance->on_domain(domain.dim(), domain.extent());
    fields.push_back({options, physics ? physics->role(k) : UnknownRole(),
                      settled ? settled : options.covariance});
    fields.back().shapes = named_shapes(*fields.back().covariance, options.name);
    if (command == Command::basis) break;
  }
  read_tables();
  if (stated.equation) state_equation();
  look_at_released_run();
  plan_fields();
  plan_work();
  check_output_sizes();
}

void CasePlan::read_tables() {
  const bool is_synthetic = command == Command::simulate || command == Command::study;
  const bool sizes_series =
      !fields.empty() && !fields[0].covariance->given_modes() && physics != nullptr;
  if (command == Command::basis && !sizes_series) return;
  const DataDefaults defaults{setup.data, traits.has_time, setup.model.time,
                              setup.truth ? setup.truth->sigma : std::nullopt, setup.origin};
  if (places()) {
    *data = read_existing_sensors(defaults, domain.dim(), context.world, context.log);
    sensor_plan = plan_sensors(*setup.placement, defaults, *data);
    work.observations = data->size();
  } else if (setup.truth && setup.truth->points && (!setup.data.table || is_synthetic)) {
    data->times = setup.truth->times;
    data->has_time_column = !data->times.empty();
    data->points.resize(std::max<std::size_t>(data->times.size(), 1));
    data->complete(defaults);
    work.observations = *setup.truth->points * static_cast<double>(data->size());
  } else if (setup.data.table) {
    *data = read_measurements(defaults, domain.dim(), !is_synthetic, context.world, context.log);
    work.observations = data->size();
  }
  if (command == Command::basis) return;
  stated.histories = std::make_shared<std::vector<KnownHistory>>(
      read_histories(setup.histories, setup.data, *data, context.world, context.log));
  if (!setup.output.probes || command == Command::simulate) return;
  probes = read_points(*setup.output.probes, domain.dim(), context.world);
  work.probes = probes.size();
}

void CasePlan::state_equation() {
  const std::vector<Number>& numbers = setup.unknowns.numbers;
  const bool is_simulated = setup.truth && data->values.empty() && !places();
  for (const Number& number : numbers) {
    stated.numbers.push_back(is_simulated && !draws_truth()
                                 ? setup.truth->of.at(number.name).field.everywhere({})
                                 : number.prior.value(0));
  }
  if (is_simulated && draws_truth() && command != Command::study)
    stated.numbers = drawn_numbers(numbers, inference.seed, 0, 0);
  for (const KnownHistory& history : *stated.histories) {
    const auto uses_it = [&](const auto& entry) {
      return entry.second.field.everywhere.uses(history.name);
    };
    const bool is_in_truth = setup.truth && std::ranges::any_of(setup.truth->of, uses_it);
    if (!is_in_truth && !stated.equation->options.uses(history.name)) continue;
    // One pumping test's rates need not outlast another test.
    const EquationOptions& options = stated.equation->options;
    const auto feels_it = [&](int experiment) {
      return is_in_truth || options.experiments[experiment].uses(history.name);
    };
    double last = feels_it(options.shown) ? std::ranges::max(output_times()) : 0;
    for (int row = 0; row < data->size(); ++row) {
      if (data->times[row] > last && feels_it(data->experiment_of(row))) last = data->times[row];
    }
    require_range(history, 0, last);
    if (options.initial && data->source.clock && !setup.data.start &&
        std::ranges::none_of(setup.data.parts,
                             [](const auto& part) { return part.start.has_value(); }))
      warn_of_early_change(history, context.log);
  }
  physics = equation_physics(stated);
}

void CasePlan::check_shapes(const PlannedField& field) const {
  const MeshNeeds needs = field.covariance->needs(domain.dim());
  const std::string origin =
      setup.origin(field.options.key + (needs.is_spectral ? ".alpha" : ".length"));
  if (places() || (command == Command::check && setup.placement && data->size() == 0))
    refuse("{} cannot be inferred before there are readings. Give a number.", origin);
  if (needs.is_whole && field.role.is_initial && has_model() && command != Command::simulate &&
      std::ranges::count(data->times, 0) > 0) {
    refuse(
        "{0} cannot be inferred for the whole series from readings at t = 0, which see every mode. "
        "Give {1}.modes, or use the Matérn prior.",
        origin, field.options.key);
  }
  for (const Number& shape : field.shapes) {
    const UnknownOptions& unknowns = setup.unknowns;
    if (std::ranges::count(unknowns.numbers, shape.name, &Number::name) +
            std::ranges::count(unknowns.constants, shape.name, &Number::name) +
            std::ranges::count(unknowns.histories, shape.name, &HistoryPriorOptions::name) +
            std::ranges::count(unknowns.fields, shape.name, &PriorOptions::name) +
            std::ranges::count(setup.functionals, shape.name, &FunctionalOptions::name) >
        0) {
      refuse("{} is reported as \"{}\", which also names an unknown or a functional. Rename that.",
             origin, shape.name);
    }
  }
}

/// Sets the values of its shapes, and returns the covariance that the first mesh must suit.
std::shared_ptr<const Covariance> CasePlan::plan_shapes(PlannedField& field) const {
  if (field.shapes.empty()) return field.covariance;
  check_shapes(field);
  if (!draws_truth() || !data->values.empty() || !has_model()) return field.covariance;
  if (command != Command::study) {
    return field.covariance = field.covariance->with_shapes(drawn_shapes(
               field.shapes, inference.seed, 0, static_cast<int>(&field - fields.data())));
  }
  Vector values;
  for (const Number& shape : field.shapes) values.push_back(shape.prior.value(-study_shape_sds));
  return field.covariance->with_shapes(values);
}

void CasePlan::plan_fields() {
  MeshGoal goal;
  for (const PriorOptions& options : setup.unknowns.fields) {
    if (goal.needs.blocks.empty())
      goal.needs.blocks = options.covariance->needs(domain.dim()).blocks;
  }
  scales.noise = setup.data.infer_sigma;
  if (has_priors())
    outlook = data_outlook(*data, static_cast<int>(work.observations), physics.get(), domain,
                           context.world);
  for (PlannedField& field : fields) {
    const PriorOptions& options = field.options;
    const bool is_first = &field == fields.data();
    const std::shared_ptr<const Covariance> finest = plan_shapes(field);
    MeshNeeds needs = finest->needs(domain.dim());
    if (needs.key.starts_with("prior")) needs.key.replace(0, std::strlen("prior"), options.key);
    goal = {is_first ? needs : joined(goal.needs, needs), !traits.is_linear,
            command == Command::basis};
    if (is_first) {
      scales.prior = options.infer_scale;
      scales.prior_follows_data =
          scales.prior && !options.sd && field.role.is_initial && options.link != Link::exp;
    }
    field.sd = options.infer_scale && !options.sd ? scales.working_sd(*data) : options.sd;
    DataOutlook seen = outlook;
    // Only an initial state fades before it is read.
    if (traits.states_its_unknowns && !field.role.is_initial)
      seen.diffusivity = [] { return std::nullopt; };
    field.modes = finest->choose_modes(seen, field.sd, context.log);
    field.spectrum = finest->spectrum(domain.weyl(), field.sd);
  }
  domain.set_goal(goal);
}

void CasePlan::plan_work() {
  int most_modes = least_resolved_modes;
  for (const PlannedField& field : fields) {
    work.modes += field.modes;
    most_modes = std::max(most_modes, field.modes);
  }
  work.mesh = domain.plan(domain.weyl().wavenumber(most_modes));
  work.whole_cells = domain.cells_held_whole(work.mesh);
  if (!has_model()) return;
  work.has_time = traits.has_time;
  work.numbers = static_cast<int>(setup.unknowns.numbers.size());
  work.has_matrix = uses_matrix();
  work.checks_readings = domain.can_adapt();
  work.is_linear = traits.is_linear;
  work.draws_truth = draws_truth();
  work.map = physics->footprint(data->times);
  work.sensors = data->file.empty() && setup.truth && setup.truth->points ? *setup.truth->points
                                                                          : outlook.sensors;
  if (traits.has_time) work.solves_per_column = usual_solves * work.map.factorisations;
  for (const PlannedField& field : fields) {
    int added = 0;
    if (field.covariance->needs(domain.dim()).is_whole) {
      const int read =
          field.role.is_initial && std::ranges::min(data->times) == 0 ? outlook.sensors : 0;
      added = static_cast<int>(std::ssize(setup.functionals) + std::min(read, few_read_points)) +
              (traits.is_linear
                   ? std::min(outlook.observations, std::max(expected_directions, field.modes / 4))
                   : most_nonlinear_directions / std::array{10, 2, 1}[domain.dim() - 1]);
      work.prior_factorisations += FractionalPower::factorisations(field.spectrum.value().alpha);
    }
    work.added_modes += added;
    if (!uses_matrix()) {
      const double fixed = field.covariance->coordinates(domain.dim(), 0, field.modes + added);
      work.fixed_coordinates += fixed;
      // Those of a mesh file are not counted yet.
      if (work.map.takes_batches && field.covariance->needs(domain.dim()).is_piecewise)
        work.regions = std::max(fixed, 4.0);
      work.coordinates_per_node +=
          field.covariance->coordinates(domain.dim(), 1, field.modes + added) - fixed;
    }
  }
  if (command != Command::study && command != Command::simulate) {
    work.section_points =
        points_per_section * std::max(static_cast<int>(setup.output.sections.size()), domain.dim());
    work.draws = inference.draws;
    // The states at the probes and their maps each have factorisations of their own.
    if (!state_times().empty()) work.map.factorisations *= 3;
    work.state_maps = static_cast<int>(std::min(state_times().size(), most_mapped_times));
  }
  work.histories = static_cast<int>(setup.unknowns.histories.size());
  if (work.histories > 0)
    work.history_times = static_cast<double>(sorted_distinct(all_times()).size());
  if (has_priors() && samples())
    work.chains = inference.sampler.chains.value_or(default_chains(context.world.size()));
  work.ess = work.chains > 0 ? inference.sampler.ess : 0;
}

void CasePlan::check_output_sizes() const {
  if (!has_model() || command == Command::simulate) return;
  const double limit = samples() ? most_sampled_points : infinity;
  if (probes.size() > limit) {
    refuse(
        "{} has {} points, and a sampler stores every draw at up to {}. Keep the ones that matter; "
        "fields.hdf has the mean and sd everywhere.",
        setup.origin("output.probes"), probes.size(), limit);
  }
  const double states = probes.size() * static_cast<double>(state_times().size());
  if (states > std::min(limit, most_states)) {
    refuse(
        "{} and the probes ask for {:.0f} states, and the limit{} is {:.0f}. List fewer of either.",
        setup.origin("output.times"), states, samples() ? " for a sampler" : "",
        std::min(limit, most_states));
  }
  if (setup.output.times.empty() && work.history_times > limit) {
    refuse(
        "{} is missing. A sampler stores every draw of a history at up to {} times, and the "
        "readings have {}. List the times that matter.",
        setup.origin("output.times"), limit, work.history_times);
  }
}

bool CasePlan::has_shapes() const {
  return std::ranges::any_of(fields, [](const auto& field) { return !field.shapes.empty(); });
}

bool CasePlan::is_numbered() const {
  return stated.equation || has_shapes() || scales.correlation_time ||
         (scales.noise && data->offset > 0);
}

bool CasePlan::uses_matrix() const {
  return inference.method == MethodKind::conjugate && domain.goal().needs.is_spectral &&
         !is_numbered() && data->offset == 0 && data->correlation_time == 0 &&
         setup.output.times.empty() && !places();
}

double CasePlan::state_time() const {
  if (setup.model.time) return *setup.model.time;
  const int shown = stated.equation ? stated.equation->options.shown : 0;
  const auto own = std::ranges::find(data->parts, shown, &Measurements::Part::experiment);
  const Vector& times = own == data->parts.end() ? data->times : own->table->times;
  return times.empty() ? 0 : std::ranges::max(times);
}

// Where no field is unknown, the state is what a map or a probe can show.
Vector CasePlan::state_times() const {
  return setup.output.times.empty() && setup.unknowns.fields.empty() ? Vector{state_time()}
                                                                     : setup.output.times;
}

Vector CasePlan::all_times() const {
  Vector times = data->times;
  std::ranges::copy(output_times(), std::back_inserter(times));
  return times;
}

Vector CasePlan::output_times() const {
  Vector times = command == Command::simulate ? Vector() : state_times();
  times.push_back(state_time());
  for (const FunctionalOptions& functional : setup.functionals) {
    if (functional.time && command != Command::simulate) times.push_back(*functional.time);
  }
  return times;
}

BoundaryOptions CasePlan::boundary() const {
  if (!stated.equation) return setup.model.boundary;
  if (command == Command::basis) {  // It reads no histories, and needs only the parts' kinds.
    BoundaryOptions kinds = setup.model.boundary;
    for (BoundaryCondition& condition : kinds.conditions) {
      condition.value = Field(0);
      condition.transfer = stated.equation->at(condition.transfer, stated.numbers);
    }
    return kinds;
  }
  // These only set the datum and the initial state's default mean.
  Vector typical(setup.unknowns.fields.size());
  for (std::size_t k = 0; k < typical.size(); ++k) {
    const PriorOptions& options = setup.unknowns.fields[k];
    const bool is_number = options.mean && options.mean->everywhere.is_constant();
    typical[k] = apply_link(options.link, is_number ? options.mean->everywhere({}) : 0);
  }
  for (const Number& constant : setup.unknowns.constants)
    typical.push_back(constant.prior.value(0));
  for (const HistoryPriorOptions& history : setup.unknowns.histories)
    typical.push_back(apply_link(history.link, history.mean.everywhere({}, Vector{0})));
  return boundary_at_start(stated, typical);
}

std::optional<Truth> CasePlan::truth(const DistributedMesh& mesh) const {
  if (!setup.truth || draws_truth()) return std::nullopt;
  const auto value_of = [&](const std::string& name) -> const TrueValue& {
    return setup.truth->of.at(name);
  };
  Truth result;
  const UnknownOptions& unknowns = setup.unknowns;
  if (!stated.equation) {  // A simulation needs no [prior].
    result.unknowns.push_back(true_field(value_of("field"), mesh,
                                         physics ? physics->role(0).sign : Sign::any,
                                         domain.goal().needs.blocks));
    return result;
  }
  for (int k = 0; const auto& [name, extent] : stated.equation->options.unknowns) {
    const TrueValue& value = value_of(name);
    const std::vector<int> blocks =
        k < std::ssize(unknowns.fields) && unknowns.fields[k].name == name
            ? unknowns.fields[k].covariance->needs(mesh.dim()).blocks
            : domain.goal().needs.blocks;
    result.unknowns.push_back(extent == Extent::body
                                  ? true_field(value, mesh, physics->role(k).sign, blocks)
                                  : true_history(value.field, stated));
    ++k;
  }
  for (const Number& number : unknowns.numbers)
    result.numbers.push_back(value_of(number.name).field.everywhere({}));
  return result;
}

}  // namespace eigenbayes::detail
