#pragma once

#include "inference/method.hpp"

namespace eigenbayes::detail {

/// Laplace's method or chains, for a likelihood that is `shaped`. Both begin with a ShapeFit.
///
/// Laplace's method integrates over the numbers as the conjugate method does, on the problem that
/// is linearised at the fit. Chains sample a ShapedPotential.
std::unique_ptr<Method> make_shaped_method(const InferenceOptions& options,
                                           const Likelihood& likelihood, Recording recording);

}  // namespace eigenbayes::detail
