#pragma once

#include "mesh/lagrange.hpp"
#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

struct MappedPoint {
  Point x;
  Frame jacobian;
};

/// The map from the reference cell to one cell of a mesh at a time.
class CellMap {
 public:
  explicit CellMap(const Mesh& mesh);

  void select(int cell);
  bool is_affine() const { return affine_; }
  MappedPoint operator()(const Point& xi);

 protected:
  const Mesh& mesh_;
  const Lagrange& straight_;
  const Lagrange& curved_;
  std::span<const Point> nodes_;
  bool affine_ = false;
  Frame affine_jacobian_;

 private:
  Vector values_;
  std::vector<Point> gradients_;
};

/// A CellMap for reference points that are the same in every cell.
class TabulatedMap : public CellMap {
 public:
  TabulatedMap(const Mesh& mesh, std::vector<Point> points);

  /// Selects a cell and maps all the points.
  const std::vector<MappedPoint>& map(int cell);

 private:
  std::vector<Point> points_;
  Tabulation straight_table_;
  Tabulation curved_table_;
  std::vector<MappedPoint> mapped_;
};

/// The same reference points in each cell, cell after cell.
std::vector<Site> sites_in_every_cell(const Mesh& mesh, const std::vector<Point>& points);

/// The first cell that is flat or folded over itself, if any.
std::optional<int> find_invalid_cell(const Mesh& mesh);

}  // namespace eigenbayes::detail
