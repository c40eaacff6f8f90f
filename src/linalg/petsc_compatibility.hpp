#pragma once

#include <slepcbv.h>

#include "linalg/petsc_handle.hpp"

// Everything that differs between the supported versions of PETSc and SLEPc, 3.18 to 3.26.
namespace eigenbayes::detail {

/// The text that PetscErrorMessage() points to, which became constant along the way.
template <class Text>
Text error_detail_of(PetscErrorCode (*)(PetscErrorCode, const char**, Text*));
using ErrorDetail = decltype(error_detail_of(&PetscErrorMessage));

/// The distance between a BV's columns in its array.
inline int leading_dimension(BV vectors) {
  PetscInt distance = 0;
#if SLEPC_VERSION_LT(3, 20, 0)
  check(BVGetSizes(vectors, &distance, nullptr, nullptr));
#else
  check(BVGetLeadingDimension(vectors, &distance));
#endif
  return static_cast<int>(distance);
}

}  // namespace eigenbayes::detail
