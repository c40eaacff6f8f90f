#include "api/user_problem.hpp"

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "inference/chain_driver.hpp"
#include "inference/chain_plan.hpp"
#include "inference/kernel.hpp"
#include "io/arviz.hpp"
#include "linalg/dense.hpp"
#include "problem/scale_priors.hpp"

namespace eigenbayes::detail {
namespace {

/// The entries of u that are stored with each draw, and that must converge.
constexpr int most_stored = 100;
constexpr int most_monitored = 10;
/// Where all are stored, this many are monitored, evenly spread.
constexpr int most_spread = 16;
/// The chains start from a Gaussian that fits, so they have only their step to find.
constexpr int warmup_about_differences = 400;
/// The mean readings come from this many draws, to an eighth of their sd, which is below sigma.
constexpr int draws_for_readings = 64;

bool are_finite(const Vector& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void validate_readings(const Problem& problem) {
  if (problem.data.empty() || !are_finite(problem.data))
    refuse("a forward map needs data, all finite. Leave missing readings out of both.");
  if (problem.sigma.empty() && !problem.infer_sigma)
    refuse("sigma is missing. Give the noise's standard deviation, or have it inferred.");
  if ((problem.sigma.size() > 1 && problem.sigma.size() != problem.data.size()) ||
      !are_finite(problem.sigma) ||
      std::ranges::any_of(problem.sigma, [](double sd) { return sd <= 0; })) {
    refuse("sigma needs one positive number, or one for each of the {} readings.",
           problem.data.size());
  }
}

std::shared_ptr<Measurements> measurements_of(const Problem& problem) {
  const auto data = std::make_shared<Measurements>();
  const std::size_t count = problem.data.size();
  data->values = problem.data;
  data->points.resize(count);
  data->times.resize(count);
  data->sensor.resize(count);
  std::iota(data->sensor.begin(), data->sensor.end(), 0);
  data->has_sigma_column = !problem.sigma.empty();
  data->sigma = problem.sigma;
  data->sigma.resize(count, problem.sigma.empty() ? typical_noise(problem.data) : problem.sigma[0]);
  return data;
}

void validate(const Problem& problem) {
  const GaussianPrior& prior = problem.prior;
  if (prior.mean.empty() || prior.dimension < 1 || !prior.root) {
    refuse(
        "Problem::prior needs a mean, a dimension and a root. GaussianPrior's functions make all "
        "three.");
  }
  if (!are_finite(prior.mean)) refuse("the prior's mean must be finite.");
  const bool has_gradient = problem.potential_with_gradient || problem.potentials_with_gradients;
  const bool has_potential = has_gradient || problem.potential || problem.potentials;
  if (!has_potential && !problem.forward) refuse("Problem::potential is missing.");
  if (has_potential &&
      (problem.forward || problem.adjoint || !problem.data.empty() || problem.infer_sigma))
    refuse(
        "a potential takes the place of a forward map, its data and sigma. Give one or the other.");
  if (problem.forward) validate_readings(problem);
  if ((has_gradient || problem.adjoint) && !prior.root_transposed)
    refuse("Problem::prior.root_transposed is missing, and a gradient needs it.");
  std::set<std::string> taken;
  for (const auto& [name, value] : problem.quantities) {
    if (const char* fault = variable_name_fault(name, taken))
      refuse("the quantity's name \"{}\" {}", excerpt(name), fault);
    if (!value) refuse("the quantity \"{}\" has no function.", name);
  }
}

/// Coordinates z near the prior's mean, where a model is least likely to fail.
Vector test_point(int dimension, std::uint64_t seed) {
  Vector z(dimension);
  Random(seed, Purpose::test_field).fill_normal(z);
  for (double& value : z) value /= 8;
  return z;
}

/// Compares the gradient's length with differences along it, at a point near the prior's mean.
void warn_of_gradient(Potential& potential, Log& log) {
  constexpr double tolerance = 0.2;
  const Vector z = test_point(potential.dimension(), 1);
  Vector gradient(z.size());
  const double value = potential.evaluate(z, gradient);
  const double length = std::sqrt(dot(gradient, gradient));
  if (!std::isfinite(value + length) || length == 0) return;
  double ratio = 1;
  // A long step suits a model that is noisy, and a short one a model that bends.
  for (const double step : {1e-3, 1e-6}) {
    ratio = (potential.evaluate(combine(z, step / length, gradient), {}) -
             potential.evaluate(combine(z, -step / length, gradient), {})) /
            (2 * step * length);
    if (!(std::abs(ratio - 1) > tolerance)) return;
  }
  log.warn(fmt::format(
      "The gradient looks wrong: near the prior's mean, differences of the model give {:.3g} times "
      "its slope. The chains stay right, but may not converge. Mend it, or leave it out.",
      ratio));
}

}  // namespace

UserProblemBuilder::UserProblemBuilder(const Problem& problem, const RunOptions& options,
                                       const Context& context)
    : problem_(problem),
      log_(context.log),
      grid_(context.world, 1),
      inference_{MethodKind::chains, options.sampler, options.level, 0, options.seed},
      checkpoint_seconds_(options.checkpoint_seconds) {
  if (!(options.level > 0 && options.level < 1))
    refuse("RunOptions::level = {} is outside (0, 1).", options.level);
  validate(problem);
  if (problem.forward) {
    data_ = measurements_of(problem);
    potential_ = misfit_ = std::make_shared<UserMisfit>(problem, data_->sigma);
  } else {
    potential_ = std::make_shared<UserPotential>(problem);
  }
  // Until the chains begin there is nothing to save, so a stop need not wait for a slow model.
  const auto has_begun = std::make_shared<bool>(false);
  log_.set_stage_listener(
      [has_begun](const std::string& stage) { *has_begun |= stage == "sampling"; });
  potential_->set_watcher([has_begun, is_asked = context.stop_requested] {
    if (!*has_begun && is_asked()) throw Interrupted("Stopped on request.");
  });
  if (options.all_draws || problem.forward)
    inference_.wide_draw = static_cast<int>(problem.prior.mean.size());
  if (SamplerOptions& sampler = inference_.sampler;
      misfit_ && !problem.adjoint && sampler.reference != Reference::prior)
    sampler.warmup = sampler.warmup.value_or(warmup_about_differences);
  inference_.sampler.chains = choose_chains(options.sampler, context, grid_.ensemble.size());
}

// Functions cannot be compared, so the problem is known by what it gives at one point.
Identity UserProblemBuilder::identity() const {
  const ChainPlan plan(inference_.sampler, *potential_, grid_.ensemble.size(), inference_.seed, 0);
  const Vector z = test_point(potential_->dimension(), 0);
  std::string names = "coefficients ";
  for (const auto& quantity : problem_.quantities) names += quantity.name + ' ';
  if (inference_.wide_draw > 0) names += "(all entries) ";
  if (problem_.infer_sigma) names += "sigma ";
  const Vector unknown = potential_->unknown(z);
  std::array<double, 2> probe{potential_->evaluate(z, {}), dot(unknown, unknown)};
  grid_.world.broadcast(probe);
  return {{"seed", std::to_string(plan.seed)},
          {"inference.method", traits_of(plan.method).name},
          {"inference.reference", plan.reference == Reference::prior ? "prior" : "laplace"},
          {"inference.chains", std::to_string(plan.chains)},
          {"inference.warmup", std::to_string(plan.warmup)},
          {"inference.thin", plan.options.thin ? std::to_string(*plan.options.thin) : ""},
          {"inference.step", plan.options.step ? fmt::format("{}", *plan.options.step) : ""},
          {"inference.start", plan.options.start == Start::mean ? "mean" : "dispersed"},
          {"the list of variables", names},
          {"the potential at a test point", fmt::format("{:.9g}", probe[0])},
          {"the prior at a test point", fmt::format("{:.9g}", probe[1])}};
}

// Chains would pay a call for each state whose readings they average, so a few draws serve.
void UserProblemBuilder::add_readings(InverseProblem& problem) const {
  problem.data = data_;
  problem.report.observations = data_->size();
  problem.likelihood.scale_priors = scale_priors({.noise = problem_.infer_sigma}, *data_, {}, {});
  problem.outputs.readings = {
      Quantity::whole(data_->size(),
                      [user = misfit_](std::span<const double> z, std::span<double> values) {
                        std::ranges::copy(user->readings(as_row(user->unknown(z))).values(),
                                          values.begin());
                      }),
      [](const Vector& all) { return all; }};
  problem.outputs.mean_readings = [user = misfit_](const Posterior& posterior) {
    const ChainResults& chains = *posterior.chains();
    const Variable& stored = chains.variables[0];
    const Matrix u =
        chains.draws.some({stored.first, stored.first + stored.count}, draws_for_readings);
    return product(user->readings(u), Vector(u.rows(), 1.0 / u.rows()), Op::transposed);
  };
}

std::unique_ptr<const InverseProblem> UserProblemBuilder::build() {
  auto problem = std::make_unique<InverseProblem>(grid_);
  problem->likelihood.potential = [user = potential_](const Vector& /*data*/) -> Potential& {
    return *user;
  };
  problem->report.parameters = potential_->dimension();
  if (potential_->has_gradient()) warn_of_gradient(*potential_, log_);

  const auto leading = [user = potential_](int count) {
    return Quantity::whole(count, [user](std::span<const double> z, std::span<double> values) {
      std::copy_n(user->unknown(z).begin(), values.size(), values.begin());
    });
  };
  const auto size = static_cast<int>(problem_.prior.mean.size());
  Outputs& outputs = problem->outputs;
  if (inference_.wide_draw > 0) {
    outputs.coefficients = leading(size);
    outputs.monitored = std::min(size, most_spread);
    outputs.monitored_spacing = std::max((size - 1) / (most_spread - 1), 1);
  } else {
    outputs.coefficients = leading(std::min(size, most_stored));
    outputs.monitored = std::min(size, most_monitored);
    outputs.list = leading(size);
  }
  if (misfit_) add_readings(*problem);

  const auto& wanted = problem_.quantities;
  for (int k = 0; k < std::ssize(wanted); ++k)
    outputs.functionals.entries.push_back({wanted[k].name, 0, k});
  outputs.functionals.quantities.push_back(Quantity::whole(
      static_cast<int>(wanted.size()),
      [&wanted, user = potential_](std::span<const double> z, std::span<double> values) {
        const Vector& unknown = user->unknown(z);
        for (std::size_t k = 0; k < wanted.size(); ++k) values[k] = wanted[k].value(unknown);
      }));
  return problem;
}

}  // namespace eigenbayes::detail
