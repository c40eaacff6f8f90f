#include "fem/walls.hpp"

#include <bit>
#include <cmath>

#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int leaf_size = 4;
/// A curved facet is cut into up to this many pieces along each side, until they are within this
/// share of the domain's diameter from it.
constexpr double most_pieces = 6;
constexpr double flatness = 2e-4;
/// A piece is a wall along a direction if both its normal and the way to it lie within this cosine.
constexpr double aligned = 0.8;
/// And it can set a second axis if its normal lies within this sine of being across the first.
constexpr double across = 0.6;
/// A point this close to a wall, as a share of the diameter, lies on it.
constexpr double touching = 1e-9;

Point nearest_on_segment(const Point& x, const Point& a, const Point& b) {
  return a + std::clamp(inner(x - a, b - a) / inner(b - a, b - a), 0.0, 1.0) * (b - a);
}

Point nearest_on_triangle(const Point& x, const std::array<Point, 3>& corners) {
  const Point normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
  Point best = x - (inner(x - corners[0], normal) / inner(normal, normal)) * normal;
  double least = infinity;
  for (int k = 0; k < 3; ++k) {
    const Point& from = corners[k];
    const Point& to = corners[(k + 1) % 3];
    if (inner(cross(to - from, x - from), normal) >= 0) continue;
    const Point on_side = nearest_on_segment(x, from, to);
    if (const double squared = inner(on_side - x, on_side - x); squared < least) {
      least = squared;
      best = on_side;
    }
  }
  return best;
}

/// A unit vector across `axis`, in the plane of x and y where that is possible.
Point any_across(const Point& axis) {
  return normalised(cross(axis, std::abs(axis[2]) < 0.9 ? Point{0, 0, 1} : Point{1, 0, 0}));
}

}  // namespace

void Walls::add_facet(const Space& space, int cell, int facet, bool is_fixed,
                      std::vector<Piece>& pieces) const {
  const Mesh& mesh = space.mesh().local();
  const ReferenceCell& reference = mesh.reference();
  const std::vector<int>& vertices = reference.facets[facet].vertices;
  const Point start = reference.vertices[vertices[0]];
  const Point first = dim_ > 1 ? reference.vertices[vertices[1]] - start : Point{};
  const Point second = dim_ > 2 ? reference.vertices[vertices[2]] - start : Point{};
  CellMap map(mesh);
  map.select(cell);
  double sagitta = 0;
  for (std::size_t i = 0; i < vertices.size() && !map.is_affine(); ++i) {
    for (const int j : std::span(vertices).first(i)) {
      const Point& a = reference.vertices[vertices[i]];
      const Point& b = reference.vertices[j];
      sagitta = std::max(sagitta, norm(map(0.5 * (a + b)).x - 0.5 * (map(a).x + map(b).x)));
    }
  }
  const auto parts = static_cast<int>(
      std::clamp(std::ceil(std::sqrt(sagitta / (flatness * diameter_))), 1.0, most_pieces));
  using Place = std::array<int, 2>;
  const auto add = [&](const std::array<Place, 3>& places) {
    Piece piece{.is_fixed = is_fixed};
    Point middle{};
    for (int k = 0; k < dim_; ++k) {
      const Point xi = start + (1.0 / parts) * (places[k][0] * first + places[k][1] * second);
      piece.corners[k] = map(xi).x;
      middle = middle + (1.0 / dim_) * xi;
    }
    const Point side = piece.corners[1] - piece.corners[0];
    const Point normal = dim_ == 1   ? Point{1, 0, 0}
                         : dim_ == 2 ? cross(side, {0, 0, 1})
                                     : cross(side, piece.corners[2] - piece.corners[0]);
    const Point inward = map(middle).jacobian * (reference.centre() - middle);
    piece.normal = -std::copysign(1.0, inner(normal, inward)) * normalised(normal);
    pieces.push_back(piece);
  };
  for (int i = 0; i < parts; ++i) {
    const int rows = dim_ < 3 ? 1 : reference.is_simplex ? parts - i : parts;
    for (int j = 0; j < rows; ++j) {
      add({Place{i, j}, Place{i + 1, j}, Place{i, j + 1}});
      if (dim_ == 3 && (!reference.is_simplex || j + 1 < rows))
        add({Place{i + 1, j + 1}, Place{i, j + 1}, Place{i + 1, j}});
    }
  }
}

Walls::Walls(const Space& space, const std::vector<bool>& fixed)
    : dim_(space.mesh().dim()), diameter_(space.mesh().bounds().diameter()) {
  const Mesh& mesh = space.mesh().local();
  std::vector<Piece> mine;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int facet = 0; facet < mesh.reference().facet_count(); ++facet) {
      if (mesh.cell_facets(cell)[facet] == interior_facet) continue;
      const bool is_fixed = std::ranges::all_of(
          space.facet_nodes(facet), [&](int n) { return fixed[space.cell_nodes(cell)[n]]; });
      add_facet(space, cell, facet, is_fixed, mine);
    }
  }
  pieces_ = space.comm().all_gather<Piece>(mine);
  nodes_.resize(4 * std::bit_ceil(pieces_.size() / leaf_size + 1));
  build(0, 0, static_cast<int>(pieces_.size()));
}

// Splitting by normals as well as by places lets a search skip the walls that face elsewhere.
void Walls::build(int node, int first, int count) {
  Node& here = nodes_[node] = {.first = first, .count = count};
  const auto begin = pieces_.begin() + first;
  for (const Piece& piece : std::span(begin, count)) {
    for (int k = 0; k < dim_; ++k) here.places.include(piece.corners[k]);
    here.normals.include(piece.normal);
  }
  if (count <= leaf_size) return;
  const Point by_place = (1 / diameter_) * here.places.extent();
  const Point by_normal = 0.5 * here.normals.extent();
  const bool splits_normals = std::ranges::max(by_normal) > std::ranges::max(by_place);
  const Point& extent = splits_normals ? by_normal : by_place;
  const auto axis = std::ranges::max_element(extent) - extent.begin();
  std::ranges::stable_sort(begin, begin + count, {}, [&](const Piece& piece) {
    return splits_normals ? piece.normal[axis] : piece.corners[0][axis];
  });
  build(2 * node + 1, first, count / 2);
  build(2 * node + 2, first + count / 2, count - count / 2);
}

void Walls::search(int node, Search& found) const {
  const Node& here = nodes_[node];
  if (here.places.squared_distance(found.x) >= found.squared_distance) return;
  double least = 0;
  double most = 0;
  for (int k = 0; k < 3; ++k) {
    const double one = found.direction[k] * here.normals.lower[k];
    const double other = found.direction[k] * here.normals.upper[k];
    least += std::min(one, other);
    most += std::max(one, other);
  }
  if (most < found.least || least > found.most) return;
  if (here.count > leaf_size) {
    const bool left_first = nodes_[2 * node + 1].places.squared_distance(found.x) <=
                            nodes_[2 * node + 2].places.squared_distance(found.x);
    search(2 * node + (left_first ? 1 : 2), found);
    search(2 * node + (left_first ? 2 : 1), found);
    return;
  }
  for (const Piece& piece : std::span(pieces_).subspan(here.first, here.count)) {
    const double facing = inner(piece.normal, found.direction);
    if (facing < found.least || facing > found.most) continue;
    const Point nearest = dim_ == 1 ? piece.corners[0]
                          : dim_ == 2
                              ? nearest_on_segment(found.x, piece.corners[0], piece.corners[1])
                              : nearest_on_triangle(found.x, piece.corners);
    const double squared = inner(nearest - found.x, nearest - found.x);
    // A wall is seen from inside. One that faces away lies beyond a gap or round a corner.
    const bool faces_away = inner(nearest - found.x, piece.normal) < -across * std::sqrt(squared) &&
                            squared > std::pow(touching * diameter_, 2);
    if (squared >= found.squared_distance || (faces_away && found.least > -1)) continue;
    found.squared_distance = squared;
    found.piece = &piece;
    found.nearest = nearest;
  }
}

LocalBox::Wall Walls::wall_along(const Point& x, const Point& direction, double reach) const {
  Search found{x, direction, aligned, 2, reach * reach};
  search(0, found);
  if (found.piece == nullptr) return {};
  const double distance = std::sqrt(found.squared_distance);
  if (inner(found.nearest - x, direction) + touching * diameter_ < aligned * distance) return {};
  return {distance, found.piece->is_fixed};
}

LocalBox Walls::box_at(const Point& x, double reach) const {
  LocalBox box{.origin = x};
  Search nearest{x, {}, -2, 2, reach * reach};
  search(0, nearest);
  if (nearest.piece == nullptr) return box;
  // Beside a re-entrant corner the way to the nearest point is no piece's normal. A point just
  // outside the flat pieces of a curved wall counts as lying on it.
  const Point way = nearest.nearest - x;
  const bool is_inside = inner(way, nearest.piece->normal) > touching * diameter_;
  const Point first = is_inside ? normalised(way) : nearest.piece->normal;
  Point second = any_across(first);
  if (dim_ == 3) {
    Search side{x, first, -across, across, reach * reach};
    search(0, side);
    if (side.piece != nullptr)
      second = normalised(side.piece->normal - inner(side.piece->normal, first) * first);
  }
  box.axes.columns = {first, second, cross(first, second)};
  for (int axis = 0; axis < dim_; ++axis) {
    const Point& direction = box.axes.columns[axis];
    box.walls[axis][0] = wall_along(x, -1.0 * direction, reach);
    if (axis > 0) box.walls[axis][1] = wall_along(x, direction, reach);
  }
  box.walls[0][1] = {is_inside ? norm(way) : 0, nearest.piece->is_fixed};
  return box;
}

}  // namespace eigenbayes::detail
