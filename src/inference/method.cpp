#include "inference/method.hpp"

#include "inference/chain_method.hpp"
#include "inference/conditional_method.hpp"
#include "inference/conjugate_method.hpp"
#include "inference/laplace_method.hpp"
#include "inference/shaped_methods.hpp"

namespace eigenbayes::detail {

std::unique_ptr<Method> make_method(const InferenceOptions& options, const Likelihood& likelihood,
                                    Recording recording) {
  if (likelihood.conditional)
    return std::make_unique<ConditionalMethod>(options, *likelihood.conditional);
  if (likelihood.shaped) return make_shaped_method(options, likelihood, std::move(recording));
  if (options.method == MethodKind::chains)
    return std::make_unique<ChainMethod>(options, likelihood, std::move(recording));
  if (likelihood.linear) return std::make_unique<ConjugateMethod>(options, likelihood);
  // On a linear problem Laplace's Gaussian is the conjugate posterior.
  return std::make_unique<LaplaceMethod>(options, likelihood);
}

}  // namespace eigenbayes::detail
