#pragma once

#include <span>
#include <vector>

#include "mesh/point.hpp"

namespace eigenbayes::detail {

/// Orders points from coarse to fine, and finds each one's nearest predecessors, in n log n time.
class MaximinOrder {
 public:
  explicit MaximinOrder(std::span<const Point> points);

  /// Each point is the farthest from all those before it.
  const std::vector<int>& order() const { return order_; }
  /// Up to `count` points that come before this one, the nearest to it, in no order.
  std::vector<int> nearest_before(int point, int count) const {
    return nearest(points_[point], count, rank_[point]);
  }
  /// The same for any place, among the first `before` points.
  std::vector<int> nearest(const Point& x, int count, int before) const;

 private:
  /// A box of a k-d tree, whose children are 2k + 1 and 2k + 2.
  struct Node {
    Box box;
    int first = 0;
    int count = 0;
    int earliest = 0;  ///< the lowest rank inside
  };

  void build(int node, int first, int count);
  int note_ranks(int node);
  /// Visits the points of rank below `before` within a squared radius, which `visit` may shrink.
  template <class Visit>
  void search(int node, const Point& x, const double& squared_radius, int before,
              const Visit& visit) const;

  std::span<const Point> points_;
  std::vector<int> members_;
  std::vector<Node> nodes_;
  std::vector<int> order_;
  std::vector<int> rank_;
};

}  // namespace eigenbayes::detail
