#pragma once

#include "inference/number_search.hpp"

namespace eigenbayes::detail::integrator {

struct Integral {
  std::vector<Cloud> clouds;  ///< the heaviest first
  bool converged = true;
};

/// Divides the space among the peaks that lie apart, and integrates the posterior over each part.
/// It samples a spline through the likelihoods where one can be made to follow them, and else the
/// likelihood itself, about `most_samples` times at most.
Integral integrate(const Space& space, const LogFunction& likelihood, const Survey& survey,
                   int most_samples, Random& random);

}  // namespace eigenbayes::detail::integrator
