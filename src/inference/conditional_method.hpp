#pragma once

#include "inference/conditional.hpp"
#include "inference/method.hpp"
#include "inference/number_quadrature.hpp"

namespace eigenbayes::detail {

/// The posterior of a problem that is linear once its numbers are given: a quadrature over the
/// numbers, with the exact Gaussian of the other coordinates at each node. See docs/numbers.md.
class ConditionalMethod final : public Method {
 public:
  /// The problem must outlive this, and with a record its posteriors too. With `laplace` it is the
  /// tangent of a nonlinear one, and the posteriors say so.
  ConditionalMethod(const InferenceOptions& options, const NumberedProblem& problem,
                    std::optional<LaplaceReport> laplace = {});

  /// It leaves the map at arbitrary numbers, and expects nothing of those that it finds.
  std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) override;

 private:
  InferenceOptions options_;
  const NumberedProblem& problem_;
  std::optional<LaplaceReport> laplace_;
  std::unique_ptr<Conditional> conditional_;
};

/// The numbers' mode uphill of `problem.start`, to a fraction of their sds.
/// Collective over the grid.
NumberMode likeliest_numbers(const NumberedProblem& problem, const Vector& data,
                             const ProcessGrid& grid, Log& log);

}  // namespace eigenbayes::detail
