#include "fem/patch_splitting.hpp"

namespace eigenbayes::detail {
namespace {

template <class Length>
Patch::Edge longest_edge(const Patch& patch, const Hull& hull, const Length& length) {
  return std::ranges::max(patch.edges(), {}, [&](const Patch::Edge& edge) {
    const Point step = hull.corners[edge[1]] - hull.corners[edge[0]];
    // Only halving the longest edge in space straightens a curved patch.
    return hull.margin > 0 ? norm(step) : length(step);
  });
}

Patch::Edge longest_edge(const Patch& patch, const Hull& hull, const Point& weights) {
  return longest_edge(patch, hull, [&](const Point& step) {
    return norm({weights[0] * step[0], weights[1] * step[1], weights[2] * step[2]});
  });
}

}  // namespace

Patch::Edge longest_edge(const Patch& patch, const Hull& hull, const Gradient& gradient) {
  Point used{};
  for (int k = 0; k < 3; ++k) used[k] = gradient[k].is_zero() && steepest(gradient) > 0 ? 0 : 1;
  return longest_edge(patch, hull, used);
}

Patch::Edge steepest_edge(const Patch& patch, const Hull& hull, const Gradient& gradient) {
  if (!std::isnormal(steepest(gradient))) return longest_edge(patch, hull, gradient);
  return longest_edge(patch, hull,
                      [&](const Point& step) { return along(gradient, step).magnitude(); });
}

Patch::Edge most_curved_edge(const Patch& patch, const Hull& hull, const Gradient& gradient) {
  Point weights{};
  for (int k = 0; k < 3; ++k) {
    if (gradient[k].width() > 0) weights[k] = std::sqrt(gradient[k].width() / hull.box.extent()[k]);
  }
  return std::isnormal(norm(weights)) ? longest_edge(patch, hull, weights)
                                      : steepest_edge(patch, hull, gradient);
}

std::vector<Patch> split_at_plane(const Patch& patch, const Hull& hull, const Feature& plane) {
  const auto level = [&](int v) {
    return plane.level + along(plane.slope, hull.corners[v] - hull.centre).lower;
  };
  const double slack = hull.slack * steepest(plane.slope) / 4;
  const auto crosses = [&](Interval levels) {
    return levels.lower < -slack && levels.upper > slack;
  };
  Interval levels = Interval::at(level(0));
  for (int v = 1; v < hull.corner_count; ++v) levels = join(levels, Interval::at(level(v)));
  if (!crosses(levels)) return {};
  const auto [from, to] = std::ranges::max(patch.edges(), {}, [&](const Patch::Edge& edge) {
    return std::abs(level(edge[1]) - level(edge[0]));
  });
  const Interval on_edge = Interval::between(level(from), level(to));
  if (!patch.shape->is_simplex && (levels.width() > on_edge.width() + slack || !crosses(on_edge)))
    return patch.simplices();
  const auto [near, far] = patch.split({from, to}, level(from) / (level(from) - level(to)));
  return {near, far};
}

}  // namespace eigenbayes::detail
