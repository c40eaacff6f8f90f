#pragma once

#include <span>

#include "core/matrix.hpp"
#include "mesh/reference_cell.hpp"

namespace eigenbayes::detail {

constexpr int highest_element_degree = 12;

/// Basis functions at a list of points: a row for each point, a column for each function.
struct Tabulation {
  Matrix values;
  std::array<Matrix, 3> derivatives;  ///< along each reference axis in use
};

/// The Lagrange basis of one degree, with its nodes in lattice order.
class Lagrange {
 public:
  /// Equally spaced nodes, which describe cell geometry as Gmsh does.
  static const Lagrange& equispaced(Shape shape, int degree);
  /// Gauss-Lobatto nodes, and on simplices Isaac's recursive construction from them. They keep
  /// high degrees well conditioned.
  static const Lagrange& lobatto(Shape shape, int degree);

  const ReferenceCell& cell() const { return cell_; }
  int degree() const { return degree_; }
  int size() const { return static_cast<int>(lattice_.size()); }
  const std::vector<LatticeIndex>& lattice() const { return lattice_; }
  const std::vector<Point>& nodes() const { return nodes_; }

  /// For an equispaced basis: writes size() values, and as many reference gradients unless
  /// `gradients` is empty.
  void evaluate_products(const Point& xi, std::span<double> values,
                         std::span<Point> gradients) const;
  Tabulation tabulate(std::span<const Point> points) const;
  Matrix values_at(std::span<const Point> points) const;

 private:
  Lagrange(Shape shape, int degree, bool equispaced);
  static const Lagrange& cached(Shape shape, int degree, bool equispaced);

  const ReferenceCell& cell_;
  int degree_;
  std::vector<LatticeIndex> lattice_;
  std::vector<Point> nodes_;
  Vector line_;
  /// From the equispaced basis, which has a product formula. Empty where none is needed.
  Matrix change_of_basis_;
};

/// The sum of weights[n] (nodes[n] - nodes[0]). For a row of a Tabulation that is a position
/// relative to the first node, or a tangent. Far from the origin it keeps its digits.
inline Point sum_from_first_node(std::span<const Point> nodes, std::span<const double> weights) {
  Point sum{};
  for (std::size_t n = 1; n < nodes.size(); ++n) sum = sum + weights[n] * (nodes[n] - nodes[0]);
  return sum;
}

}  // namespace eigenbayes::detail
