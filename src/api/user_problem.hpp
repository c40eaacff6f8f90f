#pragma once

#include "api/user_model.hpp"
#include "problem/inverse_problem.hpp"

namespace eigenbayes::detail {

/// Makes a user's functions an inverse problem. Each draw has the first entries of u and the
/// quantities, and the whole of u is averaged.
class UserProblemBuilder final : public ProblemBuilder {
 public:
  /// Refuses a problem with a part missing. `problem` must outlive what is built. Collective.
  UserProblemBuilder(const Problem& problem, const RunOptions& options, const Context& context);

  Identity identity() const override;
  double checkpoint_seconds() const override { return checkpoint_seconds_; }
  const InferenceOptions& inference() const override { return inference_; }
  std::unique_ptr<const InverseProblem> build() override;

 private:
  void add_readings(InverseProblem& problem) const;

  const Problem& problem_;
  Log& log_;
  ProcessGrid grid_;
  std::shared_ptr<Measurements> data_;  ///< this and the next are null without a forward map
  std::shared_ptr<UserMisfit> misfit_;
  std::shared_ptr<UserModel> potential_;
  InferenceOptions inference_;
  double checkpoint_seconds_;
};

}  // namespace eigenbayes::detail
