#pragma once

#include <functional>
#include <optional>

#include "inference/conjugate.hpp"
#include "inference/numbered_problem.hpp"
#include "inference/potential.hpp"
#include "inference/scale_quadrature.hpp"

namespace eigenbayes::detail {

/// All that a method knows of an inverse problem: how likely some data are, as a function of
/// coordinates z whose prior is standard normal. Data are in the table's order, on every rank, and
/// all calls are collective.
struct Likelihood {
  /// Phi for some data. It replaces any earlier one. Absent where the problem is too large for a
  /// group to hold, and only `linear` is.
  std::function<Potential&(const Vector& data)> potential;

  /// A linear problem whose matrix is spread over all ranks, with the function that gives this
  /// rank's rows of its left-hand side.
  std::optional<LinearProblem> linear;
  std::function<Vector(const Vector& data)> linear_data;

  /// A problem that is linear once its numbers are given, in place of all the above.
  std::optional<NumberedProblem> conditional;
  /// Likewise, for the other methods, one whose priors have unknown shapes.
  std::optional<NumberedProblem> shaped;

  /// The priors of the factors on the noise and on the prior. By default both are known.
  std::function<ScalePriors(const Vector& data)> scale_priors = [](const Vector& /*data*/) {
    return ScalePriors();
  };
};

}  // namespace eigenbayes::detail
