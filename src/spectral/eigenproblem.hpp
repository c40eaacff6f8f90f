#pragma once

#include "fem/space.hpp"
#include "linalg/solver.hpp"
#include "spectral/weyl.hpp"

namespace eigenbayes::detail {

/// K e = lambda M e, with e = 0 at the family's fixed nodes. `on` and `systems` must outlive it.
struct Eigenproblem {
  /// For the Laplacian. Collective.
  Eigenproblem(const Space& on, const SystemFamily& systems);
  /// For other matrices, of which `weyl` says nothing.
  Eigenproblem(const Space& on, const SystemFamily& systems, Vector k, Vector m, double small);

  const Space& space;
  const SystemFamily& family;
  Vector stiffness;
  Vector mass;
  WeylLaw weyl;
  /// An eigenvalue that is small for this problem: 1 / diameter^2 for the Laplacian.
  double unit;
};

enum class Eigensolver { block, slepc };

/// Some eigenvalues, ascending, and M-orthonormal eigenvectors as columns over the owned nodes.
struct Eigenpairs {
  Vector values;
  Matrix vectors;
};

}  // namespace eigenbayes::detail
