#include "inference/shaped_methods.hpp"

#include <map>

#include "inference/chain_method.hpp"
#include "inference/conditional_method.hpp"
#include "inference/laplace_method.hpp"
#include "inference/plain_posterior.hpp"
#include "inference/shaped_potential.hpp"

namespace eigenbayes::detail {
namespace {

/// Laplace's Gaussian at the fit only sets the chains' coordinates, or is only judged.
constexpr double gaussian_tolerance = 0.2;

Laplace gaussian_of(ShapeFit& fit, const Execution& execution) {
  return laplace_approximation(fit, fit.mode().z, gaussian_tolerance, execution.grid,
                               execution.log);
}

class ShapedLaplace final : public Method {
 public:
  ShapedLaplace(const InferenceOptions& options, const NumberedProblem& problem)
      : options_(options), problem_(problem) {}

  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override {
    ShapeFit fit(problem_, data, execution.grid, execution.log);
    if (!fit.converged()) {
      execution.log.warn(
          "Laplace's approximation has not converged. The field's mode and the unknown numbers did "
          "not settle together. Use a sampler.");
    }
    const Laplace laplace = gaussian_of(fit, execution);
    const GaussianFit quality =
        assess_gaussian(fit, laplace.gaussian(), replicate_seed(options_.seed, execution.replicate),
                        execution.grid);
    warn_of_approximation(1, quality, execution.log);
    const NumberedProblem tangent = fit.linearised();
    return ConditionalMethod(
               options_, tangent,
               LaplaceReport{laplace.directions.rows(), laplace.informed(), quality.log_weight_sd,
                             quality.effective_fraction, fit.converged()})
        .infer(data, execution);
  }

 private:
  InferenceOptions options_;
  const NumberedProblem& problem_;
};

class ShapedChains final : public Method {
 public:
  ShapedChains(const InferenceOptions& options, const Likelihood& likelihood, Recording recording)
      : problem_(likelihood.shaped.value()),
        chains_(options, likelihood, in_own_coordinates(std::move(recording))) {}

  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override {
    ShapeFit fit(problem_, data, execution.grid, execution.log);
    potential_ =
        std::make_unique<ShapedPotential>(problem_, data, fit, gaussian_of(fit, execution));
    return std::make_unique<PlainPosterior>(
        chains_.sample(*potential_, *potential_->guide(), {}, execution),
        [this](const Quantity& quantity) {
          const auto found = recorded_.find(&quantity);
          return found != recorded_.end() ? found->second : translate(quantity);
        });
  }

 private:
  std::shared_ptr<const Quantity> translate(const Quantity& quantity) {
    return std::make_shared<const Quantity>(
        translated(quantity, [this](std::span<const double> v) { return potential_->plain(v); }));
  }

  Recording in_own_coordinates(Recording recording) {
    const auto replace = [this](const Quantity*& quantity) {
      std::shared_ptr<const Quantity>& own = recorded_[quantity];
      if (!own) own = translate(*quantity);
      quantity = own.get();
    };
    for (Recording::Stored& stored : recording.stored) replace(stored.quantity);
    std::ranges::for_each(recording.averaged, replace);
    return recording;
  }

  const NumberedProblem& problem_;
  std::unique_ptr<ShapedPotential> potential_;  ///< for the latest data
  /// Chains know a quantity by its address.
  std::map<const Quantity*, std::shared_ptr<const Quantity>> recorded_;
  ChainMethod chains_;
};

}  // namespace

std::unique_ptr<Method> make_shaped_method(const InferenceOptions& options,
                                           const Likelihood& likelihood, Recording recording) {
  if (options.method == MethodKind::chains)
    return std::make_unique<ShapedChains>(options, likelihood, std::move(recording));
  return std::make_unique<ShapedLaplace>(options, likelihood.shaped.value());
}

}  // namespace eigenbayes::detail
