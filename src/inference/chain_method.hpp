#pragma once

#include "inference/method.hpp"

namespace eigenbayes::detail {

/// Markov chains over all the modes that a search finds, with any unknown scales sampled along with
/// z.
class ChainMethod final : public Method {
 public:
  ChainMethod(const InferenceOptions& options, const Likelihood& likelihood, Recording recording)
      : options_(options), likelihood_(likelihood), recorder_(std::move(recording)) {}

  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override;
  /// The same for a potential that is made already. Its modes are sought on `guide`.
  std::unique_ptr<Posterior> sample(Potential& potential, Potential& guide,
                                    const ScalePriors& priors, const Execution& execution);

 private:
  InferenceOptions options_;
  const Likelihood& likelihood_;
  Recorder recorder_;
};

}  // namespace eigenbayes::detail
