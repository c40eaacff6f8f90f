#pragma once

#include "core/partition.hpp"
#include "fem/space.hpp"

namespace eigenbayes::detail {

/// A list of points, each assigned to the one rank whose cell holds it.
///
/// A point on a shared side goes to the lowest-numbered cell, and each rank's sites are ordered by
/// cell. Taken rank after rank, their order is therefore the same for any number of ranks.
struct Located {
  std::vector<Site> sites;   ///< this rank's
  Partition entries;         ///< their positions in the list
  std::vector<int> outside;  ///< the positions of the points that no rank has, on every rank
  double largest_gap = 0;    ///< how far outside the mesh an accepted point lay
};

/// Finds points in a mesh through a tree of bounding boxes and Newton's method on each cell's map.
class Locator {
 public:
  explicit Locator(const DistributedMesh& mesh);

  /// How far outside the mesh a point may lie, to be moved to the nearest boundary point.
  struct Reach {
    double distance = 0;
    double cell_sizes = infinity;  ///< a further limit, waived within 1e-4 of the mesh's diameter
  };

  /// Every rank passes the same list. Collective.
  Located locate(std::span<const Point> points, Reach reach) const;
  /// The distance from a point to the mesh. Collective.
  double distance(const Point& x) const;

 private:
  class Search;
  void build(int node, int first, int count);

  const DistributedMesh& mesh_;
  std::vector<Box> boxes_;  ///< node k has the children 2k + 1 and 2k + 2
};

}  // namespace eigenbayes::detail
