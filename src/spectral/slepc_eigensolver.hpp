#pragma once

#include "spectral/lanczos.hpp"

namespace eigenbayes::detail {

/// Finds eigenpairs with an EPS of SLEPc's, which the options -eps_* and -st_* steer. All calls are
/// collective over the space group.
///
/// Krylov-Schur with a direct solver, the default there, finds all of a slice by SLEPc's own
/// slicing. Any other type finds the lowest pairs, with the family's solver as its preconditioner
/// or its inverse. The default with multigrid is LOBPCG.
class SlepcEigensolver {
 public:
  static bool takes_slices(const SystemFamily& family);

  /// Both must outlive it.
  SlepcEigensolver(const Eigenproblem& problem, Solver& solver);
  ~SlepcEigensolver();

  Eigenpairs solve(const Slice& slice);

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace eigenbayes::detail
