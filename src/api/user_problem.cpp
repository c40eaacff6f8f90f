#include "api/user_problem.hpp"

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "inference/chain_plan.hpp"
#include "inference/kernel.hpp"
#include "io/arviz.hpp"

namespace eigenbayes::detail {
namespace {

/// The entries of u that are stored with each draw, and that must converge.
constexpr int most_stored = 100;
constexpr int most_monitored = 10;

void validate(const Problem& problem) {
  const GaussianPrior& prior = problem.prior;
  if (prior.mean.empty() || prior.dimension < 1 || !prior.root) {
    refuse(
        "Problem::prior needs a mean, a dimension and a root. GaussianPrior's functions make all "
        "three.");
  }
  if (!problem.potential && !problem.potential_with_gradient)
    refuse("Problem::potential is missing.");
  if (problem.potential_with_gradient && !prior.root_transposed)
    refuse("Problem::prior.root_transposed is missing, and a gradient needs it.");
  std::set<std::string> taken;
  for (const auto& [name, value] : problem.quantities) {
    if (const char* fault = variable_name_fault(name, taken))
      refuse("the quantity's name \"{}\" {}", excerpt(name), fault);
    if (!value) refuse("the quantity \"{}\" has no function.", name);
  }
}

}  // namespace

class UserProblemBuilder::UserPotential final : public Potential {
 public:
  explicit UserPotential(const Problem& problem)
      : problem_(problem), unknown_(problem.prior.mean.size()), gradient_(unknown_.size()) {}

  /// u, valid until the next call.
  const Vector& unknown(std::span<const double> z) {
    std::ranges::fill(unknown_, 0.0);
    problem_.prior.root(z, unknown_);
    add_scaled(1, problem_.prior.mean, unknown_);
    return unknown_;
  }

  int dimension() const override { return problem_.prior.dimension; }
  bool has_gradient() const override { return bool{problem_.potential_with_gradient}; }

  double evaluate(std::span<const double> z, std::span<double> gradient) override {
    if (gradient.empty() && problem_.potential) return problem_.potential(unknown(z));
    std::ranges::fill(gradient_, 0.0);
    const double value = problem_.potential_with_gradient(unknown(z), gradient_);
    std::ranges::fill(gradient, 0.0);
    if (!gradient.empty()) problem_.prior.root_transposed(gradient_, gradient);
    return value;
  }

 private:
  const Problem& problem_;
  Vector unknown_;
  Vector gradient_;
};

UserProblemBuilder::UserProblemBuilder(const Problem& problem, const RunOptions& options,
                                       const Context& context)
    : problem_(problem),
      grid_(context.world, 1),
      potential_(std::make_shared<UserPotential>(problem)),
      inference_{MethodKind::chains, options.sampler, options.level, 0, options.seed},
      checkpoint_seconds_(options.checkpoint_seconds) {
  if (!(options.level > 0 && options.level < 1))
    refuse("RunOptions::level = {} is outside (0, 1).", options.level);
  validate(problem);
  inference_.sampler.chains = choose_chains(options.sampler, context, grid_.ensemble.size());
}

// Functions cannot be compared, so the problem is known by what it gives at one point.
Identity UserProblemBuilder::identity() const {
  const ChainPlan plan(inference_.sampler, *potential_, grid_.ensemble.size(), inference_.seed, 0);
  Vector z(potential_->dimension());
  Random(0, Purpose::test_field).fill_normal(z);
  for (double& value : z) value /= 8;  // near the mean, where a model is least likely to fail
  std::string names = "coefficients ";
  for (const auto& quantity : problem_.quantities) names += quantity.name + ' ';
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

std::unique_ptr<const InverseProblem> UserProblemBuilder::build() {
  auto problem = std::make_unique<InverseProblem>(grid_);
  problem->likelihood.potential = [user = potential_](const Vector& /*data*/) -> Potential& {
    return *user;
  };
  problem->report.parameters = potential_->dimension();

  const auto leading = [user = potential_](int count) {
    return Quantity::whole(count, [user](std::span<const double> z, std::span<double> values) {
      std::copy_n(user->unknown(z).begin(), values.size(), values.begin());
    });
  };
  const auto size = static_cast<int>(problem_.prior.mean.size());
  Outputs& outputs = problem->outputs;
  outputs.coefficients = leading(std::min(size, most_stored));
  outputs.monitored = std::min(size, most_monitored);
  outputs.list = leading(size);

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
