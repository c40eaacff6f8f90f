#pragma once

#include <petscmat.h>

#include "linalg/free_numbering.hpp"
#include "linalg/petsc_handle.hpp"

namespace eigenbayes::detail {

using OwnedMat = Handle<Mat, MatDestroy>;
using OwnedVec = Handle<Vec, VecDestroy>;

/// The sum of the ranks' entries, between the free unknowns, as PETSc's symmetric matrix.
/// Collective.
OwnedMat petsc_matrix(const FreeNumbering& free, const Pattern& pattern,
                      std::span<const double> entries);

/// A vector on this rank's `values`, which must outlive it. Collective.
OwnedVec petsc_vector(const Comm& comm, std::span<double> values);

/// Calls `use` with the entries of two vectors, for a callback. PETSc is C, so an exception becomes
/// an error code, and is kept in `thrown`.
PetscErrorCode with_entries(
    Vec from, Vec to, std::exception_ptr& thrown,
    const std::function<void(std::span<const double>, std::span<double>)>& use);

}  // namespace eigenbayes::detail
