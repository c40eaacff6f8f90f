#pragma once

#include <cstdint>
#include <vector>

#include "mesh/point.hpp"

namespace eigenbayes::detail {

/// The values are stored in files.
enum class Shape : std::uint8_t {
  point,
  segment,
  triangle,
  quadrilateral,
  tetrahedron,
  hexahedron
};

using LatticeIndex = std::array<int, 3>;

/// A vertex, edge, face or interior of a cell, as the set of its vertices.
struct Entity {
  unsigned mask = 0;
  int dim = 0;
  std::vector<int> vertices;  ///< ascending
};

/// The unit simplex or unit cube. Vertices, like all lattices, are ordered with x fastest.
class ReferenceCell {
 public:
  static const ReferenceCell& of(Shape shape);
  static const ReferenceCell& simplex(int dim);
  static const ReferenceCell& cube(int dim);

  Shape shape;
  int dim;
  bool is_simplex;  ///< a segment counts as one
  std::vector<Point> vertices;
  std::vector<Entity> entities;  ///< by ascending dimension: vertices first, the interior last
  std::vector<Entity> facets;

  int vertex_count() const { return static_cast<int>(vertices.size()); }
  int facet_count() const { return static_cast<int>(facets.size()); }
  int entity_count() const { return static_cast<int>(entities.size()); }
  const ReferenceCell& facet_cell() const { return is_simplex ? simplex(dim - 1) : cube(dim - 1); }
  Point centre() const;
  double measure() const;
  /// The vertex one step from vertex 0 along an axis.
  int axis_vertex(int axis) const { return is_simplex ? axis + 1 : 1 << axis; }
  /// How far a point lies outside, in reference units; not positive inside.
  double excess(const Point& xi) const;

  std::vector<LatticeIndex> lattice(int order) const;
  /// The lattice point as an unnormalised convex combination of the vertices. Cells that share
  /// the point agree on the weights.
  std::array<int, 8> vertex_weights(const LatticeIndex& index, int order) const;
  /// The entity in whose interior the lattice point lies.
  int entity_of(const LatticeIndex& index, int order) const;
  /// order^dim cells of this shape that tile it, as vertex_count() lattice numbers each.
  std::vector<int> subcells(int order) const;

 private:
  ReferenceCell(Shape kind, int dimension, bool simplicial);
};

inline Point lattice_point(const LatticeIndex& index, int order) {
  return (1.0 / order) * Point{double(index[0]), double(index[1]), double(index[2])};
}

}  // namespace eigenbayes::detail
