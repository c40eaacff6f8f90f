#include "priors/maximin_order.hpp"

#include <bit>
#include <numeric>
#include <queue>

namespace eigenbayes::detail {
namespace {

/// So few points are quicker to scan than to divide.
constexpr int leaf_size = 16;

}  // namespace

void MaximinOrder::build(int node, int first, int count) {
  const auto begin = members_.begin() + first;
  nodes_[node] = {{}, first, count};
  std::for_each(begin, begin + count, [&](int i) { nodes_[node].box.include(points_[i]); });
  if (count <= leaf_size) return;
  const Point extent = nodes_[node].box.extent();
  const auto axis = std::max_element(extent.begin(), extent.end()) - extent.begin();
  std::nth_element(begin, begin + count / 2, begin + count,
                   [&](int a, int b) { return points_[a][axis] < points_[b][axis]; });
  build(2 * node + 1, first, count / 2);
  build(2 * node + 2, first + count / 2, count - count / 2);
}

int MaximinOrder::note_ranks(int node) {
  Node& here = nodes_[node];
  if (here.count > leaf_size)
    return here.earliest = std::min(note_ranks(2 * node + 1), note_ranks(2 * node + 2));
  here.earliest = static_cast<int>(points_.size());
  for (const int i : std::span(members_).subspan(here.first, here.count))
    here.earliest = std::min(here.earliest, rank_[i]);
  return here.earliest;
}

template <class Visit>
void MaximinOrder::search(int node, const Point& x, const double& squared_radius, int before,
                          const Visit& visit) const {
  const Node& here = nodes_[node];
  if (here.earliest >= before || here.box.squared_distance(x) > squared_radius) return;
  if (here.count > leaf_size) {
    const bool left_first = nodes_[2 * node + 1].box.squared_distance(x) <=
                            nodes_[2 * node + 2].box.squared_distance(x);
    search(2 * node + (left_first ? 1 : 2), x, squared_radius, before, visit);
    search(2 * node + (left_first ? 2 : 1), x, squared_radius, before, visit);
    return;
  }
  for (const int i : std::span(members_).subspan(here.first, here.count)) {
    const double squared = inner(points_[i] - x, points_[i] - x);
    if (rank_[i] < before && squared <= squared_radius) visit(i, squared);
  }
}

MaximinOrder::MaximinOrder(std::span<const Point> points)
    : points_(points),
      members_(points.size()),
      // Leaves are at least half full, and a binary tree has twice as many nodes as leaves.
      nodes_(4 * std::bit_ceil(points.size() / leaf_size + 1)),
      rank_(points.size()) {
  const auto count = static_cast<int>(points.size());
  std::iota(members_.begin(), members_.end(), 0);
  build(0, 0, count);

  // Distances only fall, so a stale entry of the queue is renewed when it reaches the top.
  std::vector<double> squared_distance(count, infinity);
  std::priority_queue<std::pair<double, int>> farthest;
  for (int i = 0; i < count; ++i) farthest.emplace(infinity, -i);
  while (!farthest.empty()) {
    const auto [squared, negated] = farthest.top();
    const int point = -negated;
    farthest.pop();
    if (squared > squared_distance[point]) {
      farthest.emplace(squared_distance[point], negated);
      continue;
    }
    order_.push_back(point);
    search(0, points[point], squared, 1, [&](int i, double distance) {
      squared_distance[i] = std::min(squared_distance[i], distance);
    });
  }
  for (int k = 0; k < count; ++k) rank_[order_[k]] = k;
  note_ranks(0);
}

std::vector<int> MaximinOrder::nearest(const Point& x, int count, int before) const {
  // Candidates gather unsorted, and are cut back to the best whenever they have doubled.
  std::vector<std::pair<double, int>> best;
  best.reserve(2 * static_cast<std::size_t>(count));
  double squared_radius = infinity;
  const auto cut = [&] {
    std::ranges::nth_element(best, best.begin() + count - 1);
    best.resize(count);
    squared_radius = best.back().first;
  };
  search(0, x, squared_radius, before, [&](int i, double squared) {
    best.emplace_back(squared, i);
    if (std::ssize(best) == (squared_radius == infinity ? count : 2 * count)) cut();
  });
  if (std::ssize(best) > count) cut();
  std::vector<int> found;
  found.reserve(best.size());
  for (const auto& [squared, i] : best) found.push_back(i);
  return found;
}

}  // namespace eigenbayes::detail
