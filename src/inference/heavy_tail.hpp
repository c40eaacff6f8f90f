#pragma once

#include "core/matrix.hpp"
#include "eigenbayes/estimate.hpp"

// Whether draws can give a mean and a standard deviation, after Vehtari, Simpson, Gelman, Yao and
// Gabry (2024), "Pareto smoothed importance sampling".
namespace eigenbayes::detail {

/// The shape k of a generalised Pareto distribution that is fitted to these ascending excesses
/// over a threshold (Zhang and Stephens 2009). Moments of order 1 / k and above do not exist. NaN
/// if a quarter of them are zero.
double pareto_shape(std::span<const double> excesses);

/// From both tails of finite draws, which are worth `effective_size` independent ones.
Tail assess_tail(Vector draws, double effective_size);

/// For exp(latent) where only moments were kept: as for the draws of a log-normal variable with
/// this ratio of sd to mean. It does not suit a posterior with several modes.
Tail assess_lognormal_tail(double latent_sd, double relative_sd, double effective_size);

}  // namespace eigenbayes::detail
