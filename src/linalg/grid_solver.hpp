#pragma once

#include <array>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// Solves with K x M x M + M x K x M + M x M x K, a sum of Kronecker products of one stiffness and
/// one mass matrix for each axis of a grid. Each axis's eigenvectors turn it into a diagonal matrix
/// (fast diagonalisation; Lynch, Rice and Thomas 1964), so a solve is six small dense products.
/// They are in single precision, as suits a preconditioner.
class GridSolver {
 public:
  struct Axis {
    Matrix stiffness;
    Matrix mass;
  };
  /// `rows` has the matrix row of each point of the grid, with the first axis fastest.
  GridSolver(const std::array<Axis, 3>& axes, std::vector<int> rows);

  /// For contiguous blocks that are `batch_width` wide, which may be the same. Rows that are not on
  /// the grid become zero. A column's arithmetic does not depend on its place or on the others.
  void solve(ConstView loads, View solutions);

 private:
  using Floats = std::vector<float>;
  void transform(const std::array<Floats, 3>& matrices);

  std::array<int, 3> sizes_{};
  // These three are divided by their largest entries, and `scale_` makes up for that.
  std::array<Floats, 3> to_modes_;
  std::array<Floats, 3> from_modes_;
  Floats inverse_eigenvalues_;
  double scale_ = 1;
  std::vector<int> rows_;
  Floats values_;
  Floats spare_;
};

}  // namespace eigenbayes::detail
