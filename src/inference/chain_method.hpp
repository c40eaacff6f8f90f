#pragma once

#include "inference/method.hpp"

namespace eigenbayes::detail {

/// Markov chains, with any unknown scales sampled along with z. The posterior answers for the
/// recorded quantities, and gives the chains' last states as the draws of those without snapshots.
class ChainMethod final : public Method {
 public:
  ChainMethod(const InferenceOptions& options, const Likelihood& likelihood, Recording recording)
      : options_(options), likelihood_(likelihood), recorder_(std::move(recording)) {}

  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override;

 private:
  InferenceOptions options_;
  const Likelihood& likelihood_;
  Recorder recorder_;
};

}  // namespace eigenbayes::detail
