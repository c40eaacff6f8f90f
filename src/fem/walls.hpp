#pragma once

#include "fem/space.hpp"

namespace eigenbayes::detail {

/// The box that a domain looks like from one point: along each axis, the nearest wall on each side.
struct LocalBox {
  struct Wall {
    double distance = infinity;
    bool is_fixed = false;  ///< whether functions vanish on it; otherwise their normal slope does
  };
  Point origin{};
  Frame axes;
  std::array<std::array<Wall, 2>, 3> walls;  ///< behind and ahead
};

/// A mesh's boundary as flat pieces, all of which every rank has.
class Walls {
 public:
  /// A facet is fixed if all its nodes are. Collective.
  Walls(const Space& space, const std::vector<bool>& fixed);

  /// Walls beyond `reach` are left out. The first axis points at the nearest one. In a box, the
  /// result is that box.
  LocalBox box_at(const Point& x, double reach) const;

 private:
  /// A point, a segment or a triangle, by the dimension.
  struct Piece {
    std::array<Point, 3> corners;
    Point normal;  ///< outward
    bool is_fixed;
  };
  /// The pieces from `first` on, in a tree whose node k has the children 2k + 1 and 2k + 2.
  struct Node {
    Box places;
    Box normals;
    int first = 0;
    int count = 0;
  };
  /// Looks among the pieces whose normal's product with `direction` lies from `least` to `most`.
  /// That product is a cosine, so a limit of 2 or -2 is none.
  struct Search {
    Point x;
    Point direction;
    double least;
    double most;
    double squared_distance;
    const Piece* piece = nullptr;
    Point nearest{};
  };

  void add_facet(const Space& space, int cell, int facet, bool is_fixed,
                 std::vector<Piece>& pieces) const;
  void build(int node, int first, int count);
  void search(int node, Search& found) const;
  LocalBox::Wall wall_along(const Point& x, const Point& direction, double reach) const;

  int dim_;
  double diameter_;
  std::vector<Piece> pieces_;
  std::vector<Node> nodes_;
};

}  // namespace eigenbayes::detail
