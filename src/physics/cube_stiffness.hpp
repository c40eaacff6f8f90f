#pragma once

#include <array>

#include "mesh/lagrange.hpp"

namespace eigenbayes::detail {

/// One hexahedron's stiffness matrix, summed over the quadrature points one axis at a time (sum
/// factorisation). At degree p that takes some p^7 operations, and a plain sum p^9.
class CubeStiffness {
 public:
  /// `axis` has the basis functions of a segment at as many points.
  explicit CubeStiffness(const Tabulation& axis);

  void clear() { entries_.set_zero(); }
  /// Adds the sum over the points of weight (d/dx_k of function i) (d/dx_l of function j).
  void add(int k, int l, std::span<const double> weights);
  /// Where values() has the entry of the functions i and j.
  int place(int i, int j) const;
  std::span<const double> values() const { return entries_.values(); }

 private:
  int side_;
  /// By whether each is differentiated: a row for each pair of functions, with their product at
  /// each point.
  std::array<std::array<Matrix, 2>, 2> products_;
  Matrix after_x_;
  Matrix after_y_;
  Matrix entries_;
};

}  // namespace eigenbayes::detail
