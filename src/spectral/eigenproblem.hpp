#pragma once

#include "fem/space.hpp"
#include "linalg/solver.hpp"
#include "spectral/weyl.hpp"

namespace eigenbayes::detail {

/// K e = lambda M e for the Laplacian, with e = 0 at the family's fixed nodes.
struct Eigenproblem {
  /// `on` and `systems` must outlive it. Collective.
  Eigenproblem(const Space& on, const SystemFamily& systems);

  const Space& space;
  const SystemFamily& family;
  Vector stiffness;
  Vector mass;
  WeylLaw weyl;
  /// 1 / diameter^2: an eigenvalue that is small for this domain, in the user's units.
  double unit;
};

enum class Eigensolver { block, slepc };

/// Some eigenvalues, ascending, and M-orthonormal eigenvectors as columns over the owned nodes.
struct Eigenpairs {
  Vector values;
  Matrix vectors;
};

}  // namespace eigenbayes::detail
