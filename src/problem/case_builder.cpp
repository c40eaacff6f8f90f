#include "problem/case_builder.hpp"

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "fem/integration.hpp"
#include "inference/chain_plan.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/quadrature.hpp"
#include "problem/adaptive_mesh.hpp"
#include "problem/case.hpp"
#include "problem/data_outlook.hpp"
#include "problem/design.hpp"
#include "problem/histories.hpp"
#include "problem/informed_tail.hpp"
#include "problem/matrix_keys.hpp"
#include "problem/mesh_warnings.hpp"
#include "problem/prior_resolution.hpp"
#include "problem/prior_truth.hpp"
#include "problem/scale_priors.hpp"
#include "problem/sections.hpp"
#include "spectral/fractional_power.hpp"

namespace eigenbayes::detail {
namespace {

/// Each of them is stored with every draw.
constexpr int most_sampled_probes = 20000;
/// Even a prior without eigenfunctions gets a mesh that resolves this many.
constexpr int least_resolved_modes = 4;
/// A basis that misses its target by this much says little about the readings.
constexpr double far_off_excess = 30;
/// About how many numbers data determine, at most, under a prior that does not say.
constexpr int typical_parameters = 100;
/// The variance that a prior may leave out. A linear model can be read where nothing has smoothed
/// the fine scales away.
constexpr double neglected_linear_variance = 1e-6;
constexpr double neglected_nonlinear_variance = 1e-4;
/// Where it is, that variance must also be below this share of the noise's.
constexpr double neglected_noise_share = 0.01;

/// About how many directions of a tail the readings see, unless they are fewer themselves.
constexpr int expected_directions = 300;
/// The points at which a study compares its bands with truths from the prior.
constexpr int coverage_points = 256;
/// The key that tells this version's identities from those of format 1.
constexpr const char* generation_key = "generation";

/// Keys that may change between a stop and a resume. A study's chains are not continued, so the
/// length of those is part of its identity.
constexpr std::array free_keys{"inference.checkpoint_seconds", "output.keep_basis",
                               "parallel.ranks_per_solve", "parallel.solver", "mesh.cracks"};
constexpr std::array length_keys{"inference.steps", "inference.max_steps", "inference.ess",
                                 "output.level"};

Domain load_domain(const Case& setup, Command command, Context& context) {
  const Log::Stage stage(context.log, "mesh");
  return {setup.mesh,
          setup.origin,
          context.world,
          context.log,
          {setup.model.boundary, context.trusts_drawing, command == Command::check}};
}

class Builder final : public CaseBuilder {
 public:
  Builder(const Case& setup, Command command, Context& context)
      : setup_(setup),
        command_(command),
        context_(context),
        log_(context.log),
        physics_(setup.model.physics.get()),
        traits_(physics_ == nullptr ? PhysicsTraits{.is_linear = true} : physics_->traits()),
        prior_(setup.prior && (command != Command::simulate || draws_truth()) ? &*setup.prior
                                                                              : nullptr),
        covariance_(prior_ == nullptr ? nullptr : prior_->covariance),
        inference_(setup.inference),
        domain_(load_domain(setup, command, context)) {
    const Log::Stage stage(log_, "mesh");
    read_tables();
    look_at_released_run();
    plan_work();
    allocation_ = allocate(work_, setup.parallel, blamed_keys(), setup.origin, context.world);
    mesh_.emplace(domain_, work_, allocation_, setup.model.boundary,
                  has_model()
                      ? Materials(*physics_, data_->values.empty() ? setup.truth : std::nullopt,
                                  prior_ != nullptr ? prior_->mean : std::nullopt)
                      : Materials(),
                  context.world, log_);
    validate_fields();
    place_points();
    if (command == Command::check) mesh_->adapt([&] { return foreseen_error(); }, [] {});
    // A study's groups each run all the chains of a replicate.
    if (samples() && command == Command::run) {
      inference_.sampler.chains =
          choose_chains(inference_.sampler, context, present().grid.ensemble.size());
    }
  }

  RunPlan plan() const override {
    return {traits_.name, mesh_->workload(), allocation_, data_->size(), domain_.can_adapt()};
  }
  double checkpoint_seconds() const override { return setup_.checkpoint_seconds; }
  const InferenceOptions& inference() const override { return inference_; }
  Identity identity() const override;
  std::unique_ptr<const InverseProblem> build() override;

 private:
  const Discretisation& present() const { return *mesh_->present(); }
  bool has_model() const { return physics_ != nullptr && command_ != Command::basis; }
  bool samples() const { return inference_.method == MethodKind::chains; }
  bool draws_truth() const { return setup_.truth && setup_.truth->is_drawn; }
  double state_time() const {
    return setup_.model.time.value_or(*std::ranges::max_element(data_->times));
  }
  /// Whether the posterior comes from G, on a basis that no group holds whole.
  bool uses_matrix() const {
    return inference_.method == MethodKind::conjugate && domain_.goal().needs.is_spectral;
  }

  void read_tables();
  void look_at_released_run();
  void plan_work();
  BlamedKeys blamed_keys() const;
  void validate_fields() const;
  void place_points();

  std::optional<Coefficient> truth() const;
  bool add_unknown(InverseProblem& problem, ErrorEstimate& error) const;
  void add_model(InverseProblem& problem) const;
  Vector oversize() const;
  ErrorEstimate foreseen_error();
  void assess(InverseProblem& problem, ErrorEstimate& error);
  void adapt(InverseProblem& problem);
  std::shared_ptr<PriorTruth> add_simulation(InverseProblem& problem) const;
  FittedModel fit(InverseProblem& problem) const;
  void add_outputs(InverseProblem& problem, const FunctionalWeights& functionals) const;
  std::vector<Point> coverage_design() const;
  void add_report(InverseProblem& problem) const;

  const Case& setup_;
  Command command_;
  Context& context_;
  Log& log_;
  const Physics* physics_;
  PhysicsTraits traits_;
  const PriorOptions* prior_;  ///< null where none is wanted
  std::shared_ptr<const Covariance> covariance_;
  Identity released_;  ///< of a run of format 1 that is being resumed
  InferenceOptions inference_;
  Domain domain_;
  std::shared_ptr<Measurements> data_ = std::make_shared<Measurements>();
  std::vector<KnownHistory> histories_;
  PointList probes_;
  UnknownScales scales_;
  std::optional<double> sd_;  ///< of the prior, with a working value for an unknown scale
  DataOutlook outlook_;
  std::optional<Spectrum> spectrum_;
  Workload work_;
  Allocation allocation_;
  std::optional<AdaptiveMesh> mesh_;
  // Of the present mesh:
  std::optional<PredictionError> prediction_error_;
  double detail_oversize_ = 0;
};

// The steps of the constructor.

void Builder::read_tables() {
  const bool is_synthetic = command_ == Command::simulate || command_ == Command::study;
  const bool sizes_series = prior_ != nullptr && !covariance_->given_modes() && physics_ != nullptr;
  if (command_ == Command::basis && !sizes_series) return;
  const DataDefaults defaults{setup_.data, traits_.has_time, setup_.model.time,
                              setup_.truth ? setup_.truth->sigma : std::nullopt, setup_.origin};
  if (setup_.truth && setup_.truth->points && (!setup_.data.table || is_synthetic)) {
    data_->points.resize(1);
    data_->complete(defaults);
    work_.observations = *setup_.truth->points;
  } else if (setup_.data.table) {
    *data_ = read_measurements(defaults, domain_.dim(), !is_synthetic, context_.world, log_);
    work_.observations = data_->size();
  }
  if (command_ != Command::basis)
    histories_ = read_histories(setup_.histories, setup_.data, *data_, context_.world, log_);
  if (!setup_.output.probes || command_ == Command::simulate || command_ == Command::basis) return;
  probes_ = read_points(*setup_.output.probes, domain_.dim(), context_.world);
  work_.probes = probes_.size();
  if (samples() && probes_.size() > most_sampled_probes) {
    refuse(
        "{} has {} points, and a sampler stores every draw at up to {}. Keep the ones that matter; "
        "fields.hdf has the mean and sd everywhere.",
        setup_.origin("output.probes"), probes_.size(), most_sampled_probes);
  }
}

// Format 1 gave no prior a remainder. Its chains and studies must go on as they began, whereas a
// Gaussian posterior is simply computed anew.
void Builder::look_at_released_run() {
  if (context_.store != nullptr) released_ = context_.store->resumed_identity();
  if (released_.contains(generation_key)) released_.clear();
  const bool must_go_on = samples() || command_ == Command::study;
  if (released_.empty() || !must_go_on || !covariance_->spectrum(domain_.weyl(), 1)) return;
  covariance_ = covariance_->without_remainder(
      released_.contains("prior.modes") ? std::stoi(released_["prior.modes"]) : 1);
  log_.warn(
      "This run was begun by version 0.1, and goes on with its prior, which leaves out the detail "
      "beyond the last mode or between the nodes. Pointwise bands are then too narrow. Start it "
      "afresh to have the whole prior.");
}

void Builder::plan_work() {
  MeshGoal goal;
  if (setup_.prior) goal.needs.blocks = setup_.prior->covariance->needs(domain_.dim()).blocks;
  scales_.noise = setup_.data.infer_sigma;
  if (prior_ != nullptr) {
    goal = {covariance_->needs(domain_.dim()), !traits_.is_linear, command_ == Command::basis};
    scales_.prior = prior_->infer_scale;
    scales_.prior_follows_data = scales_.prior && !prior_->sd &&
                                 traits_.shares_units_with_readings && prior_->link != Link::exp;
    sd_ = scales_.prior && !prior_->sd ? scales_.working_sd(*data_) : prior_->sd;
    outlook_ = data_outlook(*data_, static_cast<int>(work_.observations), physics_, domain_,
                            context_.world);
    work_.modes = covariance_->choose_modes(outlook_, sd_, log_);
    spectrum_ = covariance_->spectrum(domain_.weyl(), sd_);
  }
  domain_.set_goal(goal);
  work_.mesh = domain_.plan(domain_.weyl().wavenumber(std::max(work_.modes, least_resolved_modes)));
  if (!has_model()) return;
  work_.checks_readings = domain_.can_adapt();
  work_.is_linear = traits_.is_linear;
  if (goal.needs.is_whole) {
    const int read = physics_->reads_unknown(std::ranges::min(data_->times)) ? outlook_.sensors : 0;
    work_.added_modes =
        static_cast<int>(std::ssize(setup_.functionals) + std::min(read, few_read_points)) +
        (traits_.is_linear
             ? std::min(outlook_.observations, std::max(expected_directions, work_.modes / 4))
             : most_nonlinear_directions / std::array{10, 2, 1}[domain_.dim() - 1]);
  }
  work_.prior_factorisations =
      goal.needs.is_whole ? FractionalPower::factorisations(spectrum_->alpha) : 0;
  work_.draws_truth = draws_truth();
  if (command_ != Command::study && command_ != Command::simulate) {
    work_.section_points = points_per_section *
                           std::max(static_cast<int>(setup_.output.sections.size()), domain_.dim());
    work_.draws = inference_.draws;
  }
  work_.map = physics_->footprint(data_->times);
  if (prior_ == nullptr || uses_matrix()) return;
  work_.replicated_parameters =
      covariance_->coordinates(domain_.dim(), work_.mesh.nodes(), work_.modes + work_.added_modes);
  if (samples())
    work_.chains = inference_.sampler.chains.value_or(default_chains(context_.world.size()));
}

BlamedKeys Builder::blamed_keys() const {
  return {domain_.size_key(), setup_.data.table ? "data.file" : "truth.points"};
}

// Later stages check every value that they use, but this look comes before anything is written.
void Builder::validate_fields() const {
  constexpr std::int64_t small_mesh = 5000;  // whose large cells get 5 points along each axis
  const Level& level = present().level;
  const DistributedMesh& mesh = level.mesh();
  const Quadrature rule =
      gauss_rule(mesh.local().reference(), mesh.total_cells() < small_mesh ? 5 : 1);
  const std::vector<Site> sites = sites_in_every_cell(mesh.local(), rule.points);
  if (physics_ != nullptr) physics_->validate(level, sites);
  if (setup_.prior && setup_.prior->mean)
    values_at(mesh, bind(*setup_.prior->mean, mesh.local()), sites);
  if (const std::size_t axes = domain_.goal().needs.blocks.size();
      axes > 1 && std::cmp_not_equal(axes, mesh.dim())) {
    refuse("{} needs one count for each of the mesh's {} axes.", setup_.origin("prior.blocks"),
           mesh.dim());
  }
  if (const std::optional<Coefficient> field = truth()) values_at(mesh, *field, sites);
  for (const FunctionalOptions& functional : setup_.functionals)
    values_at(mesh, bind(functional.weight, mesh.local()), sites);
  level.boundary.values_on({BoundaryKind::dirichlet});
  level.boundary.flux_load();

  if (prior_ == nullptr || domain_.can_adapt() || !covariance_->given_modes()) return;
  if (const std::int64_t unknowns = level.family(covariance_->fixed_nodes()).unknowns();
      unknowns < work_.modes) {
    refuse(
        "{} = {} exceeds the {} unknowns of this mesh. Ask for fewer modes, or leave out "
        "mesh.degree to have the mesh refined.",
        setup_.origin("prior.modes"), work_.modes, unknowns);
  }
}

void Builder::place_points() {
  const DistributedMesh& mesh = present().mesh;
  if (command_ == Command::basis) *data_ = {};
  if (data_->file.empty() && data_->size() > 0) {
    data_->spread_over(design_points(mesh, setup_.truth.value().design,
                                     static_cast<int>(work_.observations), inference_.seed,
                                     setup_.origin("truth.points")));
  }
  mesh_->place_sensors(*data_);
  locate_all(probes_, mesh, domain_.reach(), log_);
  for (const SectionOptions& section : setup_.output.sections) {
    if (std::ssize(section.from) == mesh.dim() && std::ssize(section.to) == mesh.dim()) continue;
    refuse("{} needs {} coordinates in `from` and in `to`, as the mesh has.", section.origin,
           mesh.dim());
  }
}

// The settings, with the contents of files in place of their names.
Identity Builder::identity() const {
  Identity identity = setup_.settings;
  for (const char* key : free_keys) identity.erase(key);
  for (const char* key : length_keys) {
    if (command_ != Command::study) identity.erase(key);
  }
  if (command_ == Command::basis) identity["command"] = "basis";
  const auto contents = [&](const char* key, std::uint64_t hash) {
    if (identity.contains(key)) identity[key] = fmt::format("#{:016x}", hash);
  };
  contents("mesh.file", domain_.file_fingerprint());
  contents("data.file", fingerprint(data_->points, data_->times, data_->values,
                                    data_->has_sigma_column ? data_->sigma : Vector()));
  contents("output.probes", fingerprint(probes_.points));
  add_contents(histories_, identity);
  add_sensors(*data_, identity);

  // The resolved case spells out these defaults, and is the same case.
  const SamplerOptions& sampler = inference_.sampler;
  const bool is_whole = domain_.goal().needs.is_whole;
  if (work_.modes > 0 && !is_whole) identity["prior.modes"] = std::to_string(work_.modes);
  if (is_whole && released_.contains("prior.modes"))
    identity["prior.modes"] = released_.at("prior.modes");
  identity.try_emplace("mesh.tolerance", fmt::format("{}", domain_.tolerance()));
  if (released_.empty()) identity.emplace(generation_key, "2");
  if (sampler.method && sampler.reference && sampler.chains) {
    identity["inference.chains"] = std::to_string(*sampler.chains);
    identity["inference.warmup"] = std::to_string(
        sampler.warmup.value_or(default_warmup(*sampler.method, *sampler.reference)));
  }
  return identity;
}

// The steps of build().

std::optional<Coefficient> Builder::truth() const {
  if (!setup_.truth || draws_truth()) return std::nullopt;
  return true_field(*setup_.truth, present().mesh, traits_.sign, domain_.goal().needs.blocks,
                    setup_.origin);
}

/// False if the mesh is too small for the prior.
bool Builder::add_unknown(InverseProblem& problem, ErrorEstimate& error) const {
  PriorRequest request{.sd = sd_,
                       .modes = work_.modes,
                       .tolerance = domain_.eigenvalue_tolerance(),
                       .can_refine = domain_.can_adapt(),
                       .on_every_group = has_model() && !uses_matrix(),
                       .neglected_variance = traits_.shares_units_with_readings
                                                 ? neglected_linear_variance
                                                 : neglected_nonlinear_variance,
                       .keep_basis = setup_.output.keep_basis};
  if (has_model()) {
    ReadPoints read = points_read(*data_, *physics_);
    request.read_points = std::move(read.points);
    if (spectrum_) {
      request.neglected_variance =
          std::min(request.neglected_variance,
                   neglected_noise_share * read.least_variance / std::pow(sd_.value_or(1), 2));
    }
  }
  if (Checkpoint* checkpoint = context_.checkpoint()) {
    request.store = [&, checkpoint](std::uint64_t key) {
      return std::make_unique<ColumnFiles>(*checkpoint, "basis-", ColumnTerms{key}, context_.world);
    };
  }
  std::unique_ptr<Prior> prior = covariance_->discretise(present().support(), request, error, log_);
  if (!prior) return false;

  const Level& level = present().level;
  const std::optional<Field>& mean = prior_->mean;
  // G comes from the eigenfunctions alone, so there a jump in the mean needs no Gauss points.
  const bool is_continuous = prior->properties().is_continuous &&
                             (!mean || mean->by_region.empty() || !request.on_every_group);
  problem.unknowns.push_back({"field", level.space, std::move(prior), prior_->link,
                              mean                  ? bind(*mean, level.mesh().local())
                              : physics_ != nullptr ? physics_->default_mean(level, prior_->link)
                                                    : Coefficient::constant(0),
                              is_continuous, spectrum_});
  return true;
}

void Builder::add_model(InverseProblem& problem) const {
  const Log::Stage stage(log_, "forward");
  problem.model = std::make_unique<ForwardModel>(
      *physics_, present(), *data_, problem.unknowns,
      ForwardModel::Setting{data_->values.empty() ? truth() : std::nullopt,
                            data_->values.empty() && draws_truth(), scales_.any(), setup_.origin});
}

/// How many times too wide each cell is for the prior's detail, as far as that is known beforehand.
Vector Builder::oversize() const {
  if (!has_model() || !spectrum_) return {};
  const Space& space = present().level.space;
  const std::optional<Coefficient> diffusivity = physics_->diffusivity(space.mesh().local());
  Vector factors;
  if (diffusivity)
    factors = oversize_at_sensors(present(), *spectrum_, outlook_, *diffusivity, data_->times);
  const double seen = domain_.weyl().wavenumber(
      std::max(work_.modes, std::min(outlook_.sensors, typical_parameters)));
  add_oversize_at_weights(space, *spectrum_, seen, setup_.functionals, factors);
  return factors;
}

/// What is wrong with the present mesh, as far as that takes no solve.
ErrorEstimate Builder::foreseen_error() {
  ErrorEstimate error;
  Vector factors = oversize();
  detail_oversize_ = context_.world.max(factors.empty() ? 0 : std::ranges::max(factors));
  if (detail_oversize_ > 1 && domain_.can_adapt()) {
    error.excess = std::pow(detail_oversize_, 2 * present().level.space.degree());
    error.oversize = std::move(factors);
  }
  return error;
}

/// Builds the unknown and the model on the present mesh, as far as it takes to find it wanting.
void Builder::assess(InverseProblem& problem, ErrorEstimate& error) {
  if (prior_ != nullptr && !add_unknown(problem, error)) return;
  if (!has_model() || (error.excess > far_off_excess && domain_.mesh_is_free())) return;
  add_model(problem);
  const Log::Stage stage(log_, "error_estimate");
  // Like the variance above the nodes' wavenumber, times their volume.
  if (spectrum_ && !traits_.is_linear) {
    detail_oversize_ =
        std::max(detail_oversize_,
                 std::pow(add_unresolved_detail(*problem.model, error), 0.5 / spectrum_->alpha));
  }
  // On a large mesh that the user fixed, the next degree would cost more than the run.
  if (!domain_.can_adapt() && !finer_solve_is_cheap(mesh_->workload().mesh)) return;
  const int dimension = problem.unknowns.empty() ? 0 : problem.unknowns[0].prior->dimension();
  prediction_error_ = estimate_prediction_error(
      *problem.model,
      {domain_.tolerance(), uses_matrix() ? dimension : std::min(dimension, typical_parameters),
       domain_.can_adapt()},
      error);
}

/// Gives the problem its unknowns and its model, on a mesh that suits them.
void Builder::adapt(InverseProblem& problem) {
  bool assessed = false;
  const auto look = [&] {
    ErrorEstimate error = foreseen_error();
    if (error.excess > 1) return error;
    assess(problem, error);
    assessed = true;
    return error;
  };
  mesh_->adapt(look, [&] {
    assessed = false;
    prediction_error_.reset();
    problem.model.reset();
    problem.unknowns.clear();
  });
  if (ErrorEstimate unused; !assessed) assess(problem, unused);

  if (prior_ != nullptr && problem.unknowns.empty()) {
    refuse("{} needs {} unknowns at the least, and this mesh has {}. Give a finer mesh.",
           setup_.origin("prior.modes"), work_.modes,
           present().level.family(covariance_->fixed_nodes()).unknowns());
  }
  for (const Unknown& unknown : problem.unknowns) unknown.prior->save();
  if (has_model() && !problem.model) add_model(problem);
}

std::vector<Point> Builder::coverage_design() const {
  // The seed differs from that of a random design, whose points these should not be.
  return design_points(present().mesh, Design::random, coverage_points, ~inference_.seed,
                       setup_.origin("truth.field"));
}

/// Returns what draws the truths, if they come from the prior.
std::shared_ptr<PriorTruth> Builder::add_simulation(InverseProblem& problem) const {
  std::shared_ptr<PriorTruth> drawn;
  std::function<Replicate(int)> exact;
  if (draws_truth()) {
    const Located points =
        Locator(present().mesh)
            .locate(command_ == Command::study ? coverage_design() : std::vector<Point>(), {});
    drawn = std::make_shared<PriorTruth>(*problem.model, *covariance_, setup_.functionals,
                                         state_time(), points, inference_.seed);
    exact = [drawn](int number) { return drawn->draw(number); };
  } else {
    exact = [values = present().sensors.entries.gather(problem.model->true_readings())](
                int /*number*/) { return Replicate{values}; };
  }
  const std::optional<double> sigma = setup_.truth.value().sigma;
  problem.simulate = [exact, noise = sigma ? Vector(data_->size(), *sigma) : data_->sigma,
                      seed = inference_.seed](int number) {
    Replicate replicate = exact(number);
    add_noise(replicate.values, noise, seed, number);
    return replicate;
  };
  return drawn;
}

FittedModel Builder::fit(InverseProblem& problem) const {
  const ForwardModel& model = *problem.model;
  if (!traits_.is_linear) return direct_likelihood(model);
  if (!uses_matrix()) return reduced_likelihood(model, log_);

  auto store = std::make_unique<ColumnStore>();
  const auto terms = matrix_terms(model, setup_.model.boundary, setup_.settings);
  if (Checkpoint* checkpoint = context_.checkpoint(); checkpoint != nullptr && terms)
    store = std::make_unique<ColumnFiles>(*checkpoint, "forward-", *terms, context_.world);
  if (std::optional<double>& error = problem.report.time_stepping_error) {
    error = std::max(*error, store->stored_error());
    log_.say(fmt::format("time-stepping: {} solves a mode, error at most {:.1e}",
                         problem.report.solves_per_mode.value_or(0), *error));
  }
  return matrix_likelihood(model, *store, setup_.output.keep_basis, log_);
}

void Builder::add_outputs(InverseProblem& problem, const FunctionalWeights& functionals) const {
  const Unknown& unknown = problem.unknowns[0];
  const Use use = samples() ? Use::many : Use::few;
  Outputs& outputs = problem.outputs;
  outputs.is_brief = command_ == Command::study;
  outputs.functionals = functionals.quantities();
  const bool only_means = outputs.is_brief && unknown.link == Link::identity;
  outputs.body = on_body(
      unknown, use, only_means ? SiteList::Remainder::ignored : SiteList::Remainder::for_a_map);
  add_coefficients_and_error(outputs, unknown, problem.truth, context_.world);

  const Locator locator(present().mesh);
  const auto at = [&](std::vector<Point> points, const std::optional<Coefficient>& truth, Use how) {
    // A little further than when they were accepted, on what may have been another mesh.
    const Located located = locator.locate(points, {.distance = 1.01 * domain_.reach()});
    return at_points(unknown, std::move(points), located, truth, how);
  };
  if (outputs.is_brief && draws_truth())
    outputs.probes = at(coverage_design(), std::nullopt, Use::many);
  if (outputs.is_brief) return;
  if (probes_.size() > 0) outputs.probes = at(probes_.points, std::nullopt, use);
  outputs.sections =
      at(section_points(setup_.output.sections, present().mesh, locator), problem.truth, Use::many);
}

void Builder::add_report(InverseProblem& problem) const {
  const Level& level = present().level;
  ProblemReport& report = problem.report = {
      .model = traits_.name,
      .ranks_per_solve = allocation_.ranks_per_solve,
      .dimension = domain_.dim(),
      .cells = level.mesh().total_cells(),
      .degree = level.space.degree(),
      .unknowns =
          (has_model() ? level.family() : level.family(covariance_->fixed_nodes())).unknowns()};
  if (data_->size() > 0) {
    report.observations = data_->size();
    report.missing_observations = data_->missing;
  }
  if (const auto stepping = has_model() ? problem.model->map().time_stepping() : std::nullopt) {
    report.solves_per_mode = stepping->solves;
    report.time_stepping_error = stepping->error;
  }
  for (const Unknown& unknown : problem.unknowns) {
    const Series* series = unknown.prior->series();
    if (series == nullptr) continue;
    report.eigenvalues.assign(series->basis.values.begin(),
                              series->basis.values.begin() + series->modes);
    report.eigenvalue_error = series->eigenvalue_error;
    report.is_whole_series = series->tail_variance != nullptr;
    if (!series->tail_variance)
      report.chosen["prior.modes"] =
          covariance_->given_modes().value_or(std::min(work_.modes, series->modes));
    warn_of_basis(*series, level, domain_, log_);
  }
}

std::unique_ptr<const InverseProblem> Builder::build() {
  if (Checkpoint* checkpoint = context_.checkpoint()) {
    const bool is_same_run = context_.store->is_resumed() && command_ != Command::study;
    // Another run's mesh is worth having only for its basis.
    if (!is_same_run && !domain_.goal().needs.is_spectral) checkpoint->remove("mesh.");
    mesh_->continue_from(*checkpoint, is_same_run && (released_.empty() || !spectrum_));
  }
  auto problem = std::make_unique<InverseProblem>(present().grid);
  adapt(*problem);
  problem->discretisation = mesh_->present();
  problem->data = data_;
  problem->physics = setup_.model.physics;
  problem->truth = truth();
  add_report(*problem);
  Prior* prior = prior_ == nullptr ? nullptr : problem->unknowns[0].prior.get();
  OpenPrior* open = prior == nullptr ? nullptr : prior->open();
  if (!has_model()) return problem;

  require_resolved_materials(*problem->model, domain_, log_);
  warn_of_detail(detail_oversize_, domain_, log_);
  if (prediction_error_) {
    problem->report.prediction_error = prediction_error_->value;
    warn_of_readings(*prediction_error_, present().level, domain_, log_);
  }
  const Log::Stage stage(log_, "forward");
  const std::shared_ptr<PriorTruth> drawn =
      data_->values.empty() ? add_simulation(*problem) : nullptr;
  if (command_ == Command::simulate) return problem;
  if (drawn && command_ == Command::run) problem->truth = drawn->field(0);

  const FunctionalWeights functionals(setup_.functionals, *problem->model, state_time(),
                                      problem->truth);
  if (spectrum_) problem->model->map().expect_columns(work_.modes + expected_directions);
  if (open != nullptr) add_informed_directions(*open, *problem->model, functionals, log_);
  problem->report.parameters = prior->dimension();
  FittedModel fitted = fit(*problem);
  problem->likelihood = std::move(fitted.likelihood);
  problem->likelihood.scale_priors = scale_priors(scales_, *data_, prior->properties(), [&] {
    return fitted.readings.at(Vector(prior->dimension()));
  });
  problem->outputs.readings = std::move(fitted.readings);
  problem->late_start = describe_late_start(outlook_, *data_, present().mesh.bounds().diameter());
  const Log::Stage asking(log_, "posterior");
  add_outputs(*problem, functionals);
  return problem;
}

}  // namespace

std::unique_ptr<CaseBuilder> make_builder(const Case& setup, Command command, Context& context) {
  return std::make_unique<Builder>(setup, command, context);
}

std::optional<std::string> adaptation_key(const Case& setup) {
  const std::optional<std::string> physics = setup.model.physics->key(true);
  // Only a basis is worth the finer mesh that another case may have left.
  if (!physics || !setup.prior || !setup.prior->covariance->needs(1).is_spectral)
    return std::nullopt;
  return fmt::format("{} {} {} {} {}", setup.mesh.key(), setup.model.physics->traits().name,
                     *physics, setup.model.boundary.key(true), setup.model.time.value_or(-1));
}

}  // namespace eigenbayes::detail
