#pragma once

#include "core/partition.hpp"
#include "inference/affine_map.hpp"
#include "linalg/cyclic_matrix.hpp"

// A quantity A z divides into a part along some orthonormal directions V, and a part outside them
// that keeps its prior. Results are for this rank's entries.
namespace eigenbayes::detail {

/// A V'
Matrix loadings_on(const AffineMap& map, const CyclicMatrix& directions);

/// The diagonal of A (I - V'V) A'. If that would take long it is estimated, each entry to about 5%.
/// Collective over `sharing`, which includes the ranks that share the directions.
Vector outside_variances(const AffineMap& map, const CyclicMatrix& directions,
                         const Matrix& loadings, const Comm& sharing);

/// A A' for all the entries, on every rank that has some. Collective.
Matrix prior_covariance(const AffineMap& map, const Partition& entries);

}  // namespace eigenbayes::detail
