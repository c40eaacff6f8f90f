#pragma once

#include "inference/data_space.hpp"
#include "inference/diagonaliser.hpp"
#include "inference/method.hpp"
#include "inference/mixture.hpp"

namespace eigenbayes::detail {

/// The exact posterior of a likelihood that has its matrix written out.
class ConjugateMethod final : public Method {
 public:
  /// Collective.
  ConjugateMethod(const InferenceOptions& options, const Likelihood& likelihood);

  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override;
  bool needs_every_group() const override { return true; }

 private:
  Mixture condition(std::span<const double> signal, const ScalePriors& priors,
                    PosteriorReport& report);

  InferenceOptions options_;
  const Likelihood& likelihood_;
  const LinearProblem& problem_;
  std::optional<DataSpace> data_space_;
  std::optional<ConjugateSolver> solver_;     ///< with known scales
  std::optional<Diagonaliser> diagonaliser_;  ///< with unknown ones, or in the data's space
};

}  // namespace eigenbayes::detail
