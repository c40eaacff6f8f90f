#pragma once

#include "inference/number_cloud.hpp"

namespace eigenbayes::detail::integrator {

/// Few weighted points that keep a cloud's mean and covariance, those of the numbers' values, and
/// roughly its skewness and kurtosis. The result has only points and weights.
Cloud thin(const Space& space, const Cloud& cloud);

/// The matrix that interpolates values at the nodes to some thousands of equally likely points of
/// the cloud.
Matrix spread(const Cloud& cloud, ConstView nodes);

}  // namespace eigenbayes::detail::integrator
