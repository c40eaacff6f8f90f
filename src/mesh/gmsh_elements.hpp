#pragma once

#include "mesh/mesh_builder.hpp"

namespace eigenbayes::detail {

/// One of Gmsh's element types, and the way from its node order to ours.
class GmshElement {
 public:
  /// Null for types that are not supported.
  static const GmshElement* find(int type);

  int node_count() const { return static_cast<int>(place_.size()); }
  /// Fills all of `element` but its tags, from the element's nodes in Gmsh's order.
  void convert(std::span<const int> nodes, std::span<const Point> positions,
               RawElement& element) const;

 private:
  GmshElement(Shape shape, int order, bool complete);
  void complete_serendipity(std::vector<Point>& nodes) const;

  Shape shape_;
  int order_;
  std::vector<LatticeIndex> lattice_;
  std::vector<int> place_;    ///< of each Gmsh node in the lattice
  std::vector<int> corners_;  ///< the Gmsh node at each reference vertex
};

}  // namespace eigenbayes::detail
