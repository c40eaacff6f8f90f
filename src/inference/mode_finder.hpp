#pragma once

#include <functional>

#include "core/comm.hpp"
#include "core/log.hpp"
#include "inference/potential.hpp"

namespace eigenbayes::detail {

struct PosteriorMode {
  Vector z;
  double potential = 0;
  Vector gradient;  ///< of Phi
  bool converged = false;

  /// Phi(z) + |z|^2 / 2
  double objective() const;
};

/// Given a new iterate and its objective, whether to give up a descent. If it evaluates the
/// potential and the descent is to go on, it must end with the gradient at z.
using Abandon = std::function<bool(const Vector& z, double objective)>;

/// Minimises Phi(z) + |z|^2 / 2 from `start`, by Gauss-Newton steps in a trust region (Steihaug).
/// It ends within about `tolerance` posterior standard deviations, with the potential last
/// evaluated at the mode. In whitened coordinates the prior preconditions CG, whose iterations then
/// follow the number of informed directions and not the mesh.
///
/// Collective over `team`, the ranks that share the log's stopping points. All get the same mode.
PosteriorMode find_mode(Potential& potential, Vector start, double tolerance, Log& log,
                        const Comm& team = Comm(), const Abandon& abandon = {});

}  // namespace eigenbayes::detail
