#pragma once

#include "core/log.hpp"
#include "inference/potential.hpp"

namespace eigenbayes::detail {

struct PosteriorMode {
  Vector z;
  double potential = 0;
  Vector gradient;  ///< of Phi
  bool converged = false;
};

/// Minimises Phi(z) + |z|^2 / 2 from `start`, by Gauss-Newton steps in a trust region (Steihaug).
/// It ends within about `tolerance` posterior standard deviations, with the potential last
/// evaluated at the mode. In whitened coordinates the prior preconditions CG, whose iterations then
/// follow the number of informed directions and not the mesh.
PosteriorMode find_mode(Potential& potential, Vector start, double tolerance, Log& log);

}  // namespace eigenbayes::detail
