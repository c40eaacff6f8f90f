#pragma once

#include <optional>

#include "inference/laplace.hpp"

namespace eigenbayes::detail {

/// Descends on Phi(z) + |z|^2 / 2 by L-BFGS (Nocedal and Wright, chapter 7), with the covariance
/// of `guide` as the first guess of the inverse Hessian. The closer the posterior is to that
/// Gaussian, the fewer gradients it takes, however many directions the data inform.
///
/// It ends when abandoned, or where it makes little progress, which may be well short of a mode.
/// Nothing if the model fails at the start. Collective over `team`.
std::optional<Vector> quasi_newton_descent(Potential& potential, Vector start, const Laplace& guide,
                                           const Comm& team, const Abandon& abandon);

}  // namespace eigenbayes::detail
