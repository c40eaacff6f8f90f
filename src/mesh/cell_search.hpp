#pragma once

#include <functional>

#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {

/// Finds the cells near a box, through a tree of bounding boxes. The mesh must be sorted in space.
class CellTree {
 public:
  explicit CellTree(const Mesh& mesh);

  /// Calls `visit` for cells whose own box meets `box`, until it returns true.
  bool any_near(const Box& box, const std::function<bool(int cell)>& visit) const;

 private:
  Box cell_box(int cell) const;
  void build(std::size_t node, int first, int count);
  bool search(std::size_t node, int first, int count, const Box& box,
              const std::function<bool(int cell)>& visit) const;

  const Mesh& mesh_;
  std::vector<Box> boxes_;  ///< node k has the children 2k + 1 and 2k + 2
};

/// Tests points and flat facets against one cell at a time.
class CellProbe {
 public:
  explicit CellProbe(const Mesh& mesh) : mesh_(mesh), map_(mesh) {}

  void select(int cell);
  bool is_affine() const { return map_.is_affine(); }
  /// `margin` widens the cell, in its reference coordinates.
  bool contains(const Point& x, double margin = 0);
  /// The length or area that an affine cell cuts out of a segment or a convex polygon. A point
  /// counts as 1.
  double measure_inside(std::span<const Point> outline) const;

 private:
  /// The reference coordinates of a point by the map's tangent at the cell's centre.
  Point linearised(const Point& x) const;

  const Mesh& mesh_;
  CellMap map_;
  MappedPoint centre_;
  Frame dual_;
  double bulge_ = 0;  ///< how far the cell may reach beyond its linearisation
};

/// The length or area of a segment or a convex polygon, or 1 for a point.
double outline_measure(std::span<const Point> outline, int dim);

}  // namespace eigenbayes::detail
