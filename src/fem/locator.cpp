#include "fem/locator.hpp"

#include <bit>

#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

/// A point this far outside the reference cell is on its side, but for rounding.
constexpr double side_tolerance = 1e-10;
/// Newton's method converges quadratically, so after a step this short only rounding is left.
constexpr double newton_tolerance = 1e-8;
constexpr int most_newton_steps = 25;
/// Gauss-Newton steps towards the nearest point of a curved cell.
constexpr int projection_steps = 8;
/// Within this share of the mesh's diameter a point is near, however small the cell.
constexpr double always_near = 1e-4;

/// The point of the reference cell that an affine map carries closest to `target`.
Point closest_reference_point(const ReferenceCell& cell, const Frame& map, const Point& target) {
  Point best{};
  double least = infinity;
  for (const Entity& entity : cell.entities) {
    // Least squares on the entity's own line, plane or space.
    const Point origin = cell.vertices[entity.vertices[0]];
    const ReferenceCell& own =
        cell.is_simplex ? ReferenceCell::simplex(entity.dim) : ReferenceCell::cube(entity.dim);
    std::array<Point, 3> edges{};
    Frame normal;
    Point right{};
    for (int a = 0; a < entity.dim; ++a) {
      edges[a] = cell.vertices[entity.vertices[own.axis_vertex(a)]] - origin;
      right[a] = inner(map * edges[a], target - map * origin);
      for (int b = 0; b <= a; ++b) {
        normal.columns[a][b] = normal.columns[b][a] = inner(map * edges[a], map * edges[b]);
      }
    }
    const Point xi = origin + Frame{edges} * normal.solve(right);
    const double gap = norm(map * xi - target);
    if (cell.excess(xi) <= side_tolerance && gap < least) {
      least = gap;
      best = xi;
    }
  }
  return best;
}

}  // namespace

/// The searches for one point at a time on this rank.
class Locator::Search {
 public:
  explicit Search(const Locator& locator)
      : boxes_(locator.boxes_), mesh_(locator.mesh_.local()), map_(mesh_) {}

  struct Hit {
    Site site;
    double gap;
  };

  std::optional<Site> containing(const Point& x) {
    std::optional<Site> found;
    double radius = 0;
    visit_cells(x, radius, 0, 0, mesh_.cell_count(), [&](int cell) {
      if (const std::optional<Point> xi = invert(cell, x)) {
        found = Site{cell, *xi, x};
        radius = -1;
      }
    });
    return found;
  }

  /// The nearest point of the mesh within `radius`.
  std::optional<Hit> nearest(const Point& x, double radius) {
    std::optional<Hit> best;
    visit_cells(x, radius, 0, 0, mesh_.cell_count(), [&](int cell) {
      map_.select(cell);
      Point xi = mesh_.reference().centre();
      for (int step = 0; step < (map_.is_affine() ? 1 : projection_steps); ++step) {
        const MappedPoint at = map_(xi);
        xi = closest_reference_point(mesh_.reference(), at.jacobian, x - at.x + at.jacobian * xi);
      }
      const Point closest = map_(xi).x;
      const double gap = norm(closest - x);
      if (best ? gap < radius : gap <= radius) {
        radius = gap;
        best = Hit{{cell, xi, closest}, gap};
      }
    });
    return best;
  }

 private:
  /// Visits, in ascending order, the cells whose box is within `radius`, which `visit` may shrink.
  template <class Visit>
  void visit_cells(const Point& x, const double& radius, int node, int first, int count,
                   const Visit& visit) const {
    if (count == 0 || radius < 0 || boxes_[node].squared_distance(x) > radius * radius) return;
    if (count == 1) {
      visit(first);
      return;
    }
    visit_cells(x, radius, 2 * node + 1, first, count / 2, visit);
    visit_cells(x, radius, 2 * node + 2, first + count / 2, count - count / 2, visit);
  }

  std::optional<Point> invert(int cell, const Point& x) {
    const ReferenceCell& reference = mesh_.reference();
    map_.select(cell);
    Point xi = reference.centre();
    for (int step = 0; step < most_newton_steps; ++step) {
      const MappedPoint at = map_(xi);
      const Point change = at.jacobian.solve(x - at.x);
      xi = xi + change;
      if (map_.is_affine() || norm(change) < newton_tolerance) {
        return reference.excess(xi) <= side_tolerance ? std::optional(xi) : std::nullopt;
      }
      if (!(reference.excess(xi) < 1)) break;
    }
    return std::nullopt;
  }

  const std::vector<Box>& boxes_;
  const Mesh& mesh_;
  CellMap map_;
};

Locator::Locator(const DistributedMesh& mesh)
    : mesh_(mesh), boxes_(2 * std::bit_ceil(std::size_t(mesh.local().cell_count()))) {
  if (mesh.local().cell_count() > 0) build(0, 0, mesh.local().cell_count());
}

void Locator::build(int node, int first, int count) {
  Box& box = boxes_[node];
  if (count > 1) {
    build(2 * node + 1, first, count / 2);
    build(2 * node + 2, first + count / 2, count - count / 2);
    for (const int child : {2 * node + 1, 2 * node + 2}) {
      box.include(boxes_[child].lower);
      box.include(boxes_[child].upper);
    }
    return;
  }
  box = bounding_box(mesh_.local().cell_nodes(first));
  constexpr double bulge = 0.1;  // of a curved side past its nodes
  constexpr double rounding = 1e-9;
  const double margin = (mesh_.local().is_curved(first) ? bulge : rounding) * box.diameter();
  box = box.widened(margin);
}

Located Locator::locate(std::span<const Point> points, Reach reach) const {
  const Comm& comm = mesh_.comm();
  const auto count = static_cast<int>(points.size());
  Search search(*this);
  // A claim is minus the rank, so the largest belongs to the lowest cell.
  constexpr double unclaimed = -infinity;
  const double mine = -comm.rank();
  Vector claims(count, unclaimed);
  std::vector<std::pair<int, Site>> found;
  for (int i = 0; i < count; ++i) {
    if (const std::optional<Site> site = search.containing(points[i])) {
      claims[i] = mine;
      found.emplace_back(i, *site);
    }
  }
  comm.max_in_place(claims);

  std::vector<int> missed;
  std::vector<Site> closest;
  Vector closeness;
  for (int i = 0; i < count; ++i) {
    if (claims[i] != unclaimed) continue;
    const std::optional<Search::Hit> hit =
        reach.distance > 0 ? search.nearest(points[i], reach.distance) : std::nullopt;
    const bool near =
        hit && hit->gap <= std::max(reach.cell_sizes * mesh_.local().cell_size(hit->site.cell),
                                    always_near * mesh_.bounds().diameter());
    missed.push_back(i);
    closest.push_back(near ? hit->site : Site{});
    closeness.push_back(near ? -hit->gap : unclaimed);
  }
  Vector best = closeness;
  comm.max_in_place(best);
  Located result{.entries = {.comm = mesh_.comm(), .total = count}};
  for (std::size_t k = 0; k < missed.size(); ++k) {
    if (best[k] == unclaimed) {
      result.outside.push_back(missed[k]);
      continue;
    }
    result.largest_gap = std::max(result.largest_gap, -best[k]);
    if (closeness[k] != best[k]) continue;
    claims[missed[k]] = mine;
    found.emplace_back(missed[k], closest[k]);
  }
  if (!missed.empty()) comm.max_in_place(claims);

  std::vector<std::array<int, 3>> order;  // cell, position in the list, position in `found`
  for (int k = 0; k < std::ssize(found); ++k) {
    if (claims[found[k].first] == mine) order.push_back({found[k].second.cell, found[k].first, k});
  }
  std::sort(order.begin(), order.end());
  result.sites.reserve(order.size());
  for (const auto [cell, index, k] : order) {
    result.sites.push_back(found[k].second);
    result.entries.positions.push_back(index);
  }
  return result;
}

double Locator::distance(const Point& x) const {
  const std::optional<Search::Hit> hit = Search(*this).nearest(x, infinity);
  double gap = infinity;
  if (hit) gap = hit->gap;
  return mesh_.comm().min(gap);
}

}  // namespace eigenbayes::detail
