#pragma once

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// Replaces a symmetric matrix, of which every rank has a copy, by the inverse of its lower
/// Cholesky factor. From `shared_from` rows on, ScaLAPACK divides the work among the ranks. Returns
/// false if the matrix is not positive definite. Collective.
[[nodiscard]] bool invert_cholesky_factor(const Comm& comm, Matrix& matrix, int shared_from = 1500);

}  // namespace eigenbayes::detail
