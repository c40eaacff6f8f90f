#pragma once

#include "fem/cube_axis.hpp"

namespace eigenbayes::detail {

/// A function's values at the same reference points in every cell. Unlike Space::evaluation(), it
/// keeps one table for all cells, which stays in the cache. A column's arithmetic does not depend
/// on the others.
class CellInterpolation {
 public:
  /// Nothing unless the sites are such points, cell after cell. `space` must outlive it.
  static std::optional<CellInterpolation> find(const Space& space, std::span<const Site> sites);

  /// values = A nodal, and nodal += A' weights
  void apply(ConstView nodal, View values) const;
  void add_transposed(ConstView weights, View nodal) const;
  /// Of one product, in the multiplications of a sparse one.
  double cost() const;

 private:
  CellInterpolation(const Space& space, std::span<const Point> points);
  /// For some cells at a time: the table times the rows that `gather` names for a cell is added to
  /// those that `scatter` names.
  template <class Gather, class Scatter>
  void multiply(const Matrix& table, int width, const Gather& gather, const Scatter& scatter) const;

  const Space* space_;
  std::optional<CubeAxis> axis_;  ///< if the points are its own, for batches
  Matrix by_point_;
  Matrix by_node_;
  mutable std::array<Vector, 2> work_;
};

}  // namespace eigenbayes::detail
