#pragma once

#include "linalg/cyclic_matrix.hpp"

namespace eigenbayes::detail {

/// A Gaussian on whitened coordinates that differs from the prior N(0, I) in its mean and on one
/// subspace. With V the subspace's orthonormal rows, its covariance is I - V'V + V' T'T V.
struct Gaussian {
  Vector mean;
  Matrix directions;  ///< V; without columns if the subspace is everything and V = I
  Matrix root;        ///< T

  static Gaussian standard(int dimension) { return {Vector(dimension), Matrix(0, dimension), {}}; }

  int dimension() const { return static_cast<int>(mean.size()); }
  int rank() const { return root.rows(); }
  bool is_dense() const { return directions.cols() == 0; }
};

/// T, for the covariance T'T.
struct CovarianceRoot {
  CyclicMatrix factor;
  bool is_triangular = false;  ///< whether T is lower triangular, which halves some work

  /// The variance of each row's product with a vector of this covariance. Each rank has rows of
  /// its own, and the call is collective if the factor is spread.
  Vector variances(ConstView rows) const;
};

}  // namespace eigenbayes::detail
