#pragma once

#include "results/results.hpp"

namespace eigenbayes::detail {

/// Adds the data, the predictions and the misfit to the results. It warns if the model, the noise
/// or the prior cannot explain the data, or the data say nothing. Collective.
void check_fit(const InverseProblem& problem, const Posterior& posterior, const Vector& values,
               Log& log, Results& results);

}  // namespace eigenbayes::detail
