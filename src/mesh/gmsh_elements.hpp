#pragma once

#include "mesh/raw_mesh.hpp"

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

inline constexpr std::string_view prism_refusal =
    "the mesh has prisms, which are not supported. They come of Recombine in an Extrude of "
    "triangles: leave it out to get tetrahedra, or recombine the surface too for hexahedra.";

/// What an element type is that GmshElement lacks, and how to have Gmsh avoid it.
std::string why_unsupported(int type);

}  // namespace eigenbayes::detail
