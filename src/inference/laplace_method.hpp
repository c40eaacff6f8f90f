#pragma once

#include "inference/laplace.hpp"
#include "inference/method.hpp"

namespace eigenbayes::detail {

/// A Gaussian about each of the posterior's modes, with any unknown scales integrated over the
/// problem that is linearised there.
class LaplaceMethod final : public Method {
 public:
  LaplaceMethod(const InferenceOptions& options, const Likelihood& likelihood)
      : options_(options), likelihood_(likelihood) {}

  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override;

 private:
  InferenceOptions options_;
  const Likelihood& likelihood_;
};

/// Says that the answer is approximate, and how well the Gaussians about that many modes fit.
void warn_of_approximation(std::size_t modes, const GaussianFit& fit, Log& log);

}  // namespace eigenbayes::detail
