#pragma once

#include "inference/diagonaliser.hpp"
#include "inference/method.hpp"

namespace eigenbayes::detail {

/// The exact posterior of a likelihood that has its matrix written out.
class ConjugateMethod final : public Method {
 public:
  ConjugateMethod(const InferenceOptions& options, const Likelihood& likelihood)
      : options_(options), likelihood_(likelihood), problem_(likelihood.linear.value()) {}

  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override;
  bool needs_every_group() const override { return true; }

 private:
  InferenceOptions options_;
  const Likelihood& likelihood_;
  const LinearProblem& problem_;
  std::optional<ConjugateSolver> solver_;     ///< with known scales
  std::optional<Diagonaliser> diagonaliser_;  ///< with unknown ones
};

}  // namespace eigenbayes::detail
