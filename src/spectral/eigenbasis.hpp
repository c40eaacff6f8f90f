#pragma once

#include "core/column_store.hpp"
#include "core/log.hpp"
#include "core/tall_matrix.hpp"
#include "spectral/eigenproblem.hpp"

namespace eigenbayes::detail {

/// The lowest eigenpairs, with none missed.
struct Eigenbasis {
  Vector values;
  /// L2-orthonormal columns over the owned nodes. Their signs, and their mix within a repeated
  /// eigenvalue, do not depend on the number of ranks.
  TallMatrix vectors;

  int size() const { return static_cast<int>(values.size()); }
  /// The functions with the rows of `coefficients` as their coefficients, as a block on every
  /// group. Collective over the whole grid.
  Matrix combine(const Space& space, const Comm& ensemble, ConstView coefficients) const;
};

/// At least `count` eigenpairs; the problem must have that many unknowns. Collective.
Eigenbasis compute_eigenbasis(const Eigenproblem& problem, int count, const ProcessGrid& grid,
                              ColumnStore& store, Log& log,
                              Eigensolver method = Eigensolver::block);

/// Applies a linear map with `rows` results on this space rank to each of the first `modes`
/// columns, a block at a time. The groups divide the columns. Collective over the grid.
TallMatrix map_basis(const Eigenbasis& basis, int modes, const Space& space,
                     const ProcessGrid& grid, int rows, ColumnStore& store,
                     const std::function<void(const Matrix& block, View results)>& map,
                     const std::function<void(int done)>& progress);

/// The smallest cut at or above `count` that does not part eigenvalues within `relative_gap`.
int cut_after_cluster(std::span<const double> values, int count, double relative_gap);

}  // namespace eigenbayes::detail
