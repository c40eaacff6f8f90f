#pragma once

#include "fem/field.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {

/// A simplex or a parallelepiped in a reference cell, or on one of its facets.
struct Patch {
  /// Two of a patch's vertices. In a parallelepiped the first is 0, and the edge stands for all
  /// that are parallel to it.
  using Edge = std::array<int, 2>;

  /// A facet of the cell, or all of it for `whole_cell`.
  static Patch of(const ReferenceCell& cell, int facet);
  static constexpr int whole_cell = -1;

  /// The image of a point of `shape`.
  Point at(const Point& local) const {
    return origin + local[0] * axes[0] + local[1] * axes[1] + local[2] * axes[2];
  }
  Point vertex(int number) const { return at(shape->vertices[number]); }
  std::span<const Edge> edges() const;
  /// The most that a reference coordinate changes.
  double extent() const;

  /// The two parts, when the edge is cut at this fraction of its length.
  std::array<Patch, 2> split(Edge edge, double fraction) const;
  /// A parallelepiped as simplices (Kuhn).
  std::vector<Patch> simplices() const;
  /// The same patch with other axes: from vertex `from` to each of `to`.
  Patch turned(int from, std::span<const int> to) const;

  const ReferenceCell* shape = nullptr;
  Point origin{};
  std::array<Point, 3> axes{};  ///< zero beyond the shape's dimension
};

/// A quadrature rule on part of one cell, with a field's values.
struct FieldSamples {
  std::vector<Site> sites;
  Vector weights;
  Vector values;
  int facet = Patch::whole_cell;  ///< on which the sites lie
  /// Whether the sites are those of the one rule for a cell or a facet that needs no subdivision.
  bool is_undivided = false;

  int cell() const { return sites[0].cell; }
};

/// Samples and encloses a field on the patches of one cell at a time.
class PatchProbe {
 public:
  PatchProbe(const Mesh& mesh, const Coefficient& field);

  void select(int cell);
  bool is_affine() const { return map_.is_affine(); }
  Site site(const Point& xi) { return {cell_, xi, map_(xi).x}; }
  double value(const Point& xi);

  /// Exact in an affine cell, and otherwise from the Jacobian in the middle.
  double measure(const Patch& patch);
  /// Fills in the sites and weights of a rule on the patch's shape, and no values.
  void place(const Patch& patch, const Quadrature& rule, FieldSamples& samples);
  /// The same with the values. Returns their mean.
  double sample(const Patch& patch, const Quadrature& rule, FieldSamples& samples);

  /// Whether a front on a patch's side counts as inside it.
  enum class Sides { open, closed };
  /// Refuses the field once the cell has taken too much work.
  Enclosure enclose(const Patch& patch, Sides sides = Sides::open);
  /// The hull of the last patch that was enclosed, with its corners in the order of the vertices.
  const Hull& hull() const { return hull_; }
  /// A distance below which the rounding of coordinates decides.
  double resolution() const { return resolution_; }

 private:
  double curvature();
  double bulge(std::span<const Site> corners);

  const Mesh& mesh_;
  const Coefficient& field_;
  CellMap map_;
  int cell_ = 0;
  std::optional<double> curvature_;
  Hull hull_;
  double resolution_ = 0;
  std::int64_t work_ = 0;  ///< on this cell, in values of the field
};

}  // namespace eigenbayes::detail
