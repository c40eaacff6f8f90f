#include "mesh/fitting.hpp"

#include <map>

#include "mesh/cell_map.hpp"
#include "mesh/pieces.hpp"

namespace eigenbayes::detail {
namespace {

/// A vertex this close to an interface, relative to its cell, lies on it. A thinner cell would cost
/// the matrix more digits than it gains.
constexpr double nearest_cut = 1e-7;
constexpr int root_bisections = 50;
/// The middle of an edge moves by a share of its length between these, or not at all.
constexpr double least_bulge = 1e-9;
constexpr double most_bulge = 0.15;
/// Bending may shrink a cell's Jacobian to this share.
constexpr double least_jacobian = 0.2;

/// Two vertices, the lower first.
using Edge = std::pair<int, int>;

/// Calls `visit` with the two positions of each edge in a simplex, that of the lower vertex first.
template <class Visit>
void for_each_edge(std::span<const int> vertices, const Visit& visit) {
  for (int a = 0; a < std::ssize(vertices); ++a) {
    for (int b = 0; b < std::ssize(vertices); ++b) {
      if (vertices[a] < vertices[b]) visit(Edge{vertices[a], vertices[b]}, a, b);
    }
  }
}

class Cutter {
 public:
  Cutter(const Mesh& mesh, const std::vector<bool>& marked)
      : pieces(whole_simplices(mesh)),
        mesh_(mesh),
        marked_(marked),
        map_(mesh),
        positions_(vertex_positions(mesh)) {}

  /// Returns whether each vertex lies on the interface.
  std::vector<bool> cut_along(const LevelSet& level) {
    std::vector<bool> lies_on(positions_.size());
    std::map<Edge, Cut> cuts = find_cuts(level, lies_on);
    lies_on.resize(positions_.size(), true);
    for (std::size_t i = 0; i < pieces.size() && !cuts.empty(); ++i) {
      while (const std::optional<Piece> other = split(pieces[i], cuts)) pieces.push_back(*other);
    }
    return lies_on;
  }

  std::vector<Piece> pieces;

 private:
  struct Cut {
    double length;  ///< of the edge
    int vertex;
    double fraction;  ///< from the lower vertex
  };

  std::span<const int> vertices_of(const Piece& piece) const {
    return std::span(piece.vertices).first(mesh_.dim() + 1);
  }

  std::map<Edge, Cut> find_cuts(const LevelSet& level, std::vector<bool>& lies_on) {
    std::map<Edge, Cut> cuts;
    for (const Piece& piece : pieces) {
      if (!marked_[piece.parent]) continue;
      map_.select(piece.parent);
      for_each_edge(vertices_of(piece), [&](Edge edge, int a, int b) {
        const double first = level(positions_[edge.first]);
        const double last = level(positions_[edge.second]);
        if (first == 0) lies_on[edge.first] = true;
        if (last == 0) lies_on[edge.second] = true;
        if (!(first * last < 0) || cuts.contains(edge)) return;
        const auto at = [&](double t) { return map_((1 - t) * piece.xi[a] + t * piece.xi[b]).x; };
        std::array<double, 2> ends{0, 1};
        for (int step = 0; step < root_bisections; ++step) {
          const double middle = (ends[0] + ends[1]) / 2;
          ends[(level(at(middle)) < 0) == (first < 0) ? 0 : 1] = middle;
        }
        const double t = ends[0];
        const double length = norm(positions_[edge.second] - positions_[edge.first]);
        if (std::min(t, 1 - t) * length < nearest_cut * mesh_.cell_size(piece.parent)) {
          lies_on[t < 0.5 ? edge.first : edge.second] = true;
          return;
        }
        cuts[edge] = {length, static_cast<int>(positions_.size()), t};
        positions_.push_back(at(t));
      });
    }
    return cuts;
  }

  /// Turns `piece` into one part and returns the other, if it has an edge to cut. Neighbours agree
  /// on a shared face, because all take the edges in one order.
  std::optional<Piece> split(Piece& piece, const std::map<Edge, Cut>& cuts) const {
    const Cut* cut = nullptr;
    std::array<int, 2> ends{};
    for_each_edge(vertices_of(piece), [&](Edge edge, int a, int b) {
      const auto found = cuts.find(edge);
      if (found == cuts.end()) return;
      const Cut& other = found->second;
      if (cut != nullptr &&
          std::tie(other.length, other.vertex) < std::tie(cut->length, cut->vertex))
        return;
      cut = &other;
      ends = {a, b};
    });
    if (cut == nullptr) return std::nullopt;
    return split_piece(piece, ends[0], ends[1], cut->fraction, cut->vertex);
  }

  const Mesh& mesh_;
  const std::vector<bool>& marked_;
  CellMap map_;
  std::vector<Point> positions_;
};

/// The step from a point to the nearest zero, by Newton's method, or none if that is not near.
std::optional<Point> step_to_interface(const LevelSet& level, const Point& from, double length,
                                       int dim) {
  constexpr int newton_steps = 5;
  const double difference = 1e-4 * length;
  Point step{};
  for (int k = 0; k < newton_steps; ++k) {
    Point gradient{};
    for (int axis = 0; axis < dim; ++axis) {
      Point shift{};
      shift[axis] = difference;
      gradient[axis] = (level(from + step + shift) - level(from + step - shift)) / (2 * difference);
    }
    step = step - (level(from + step) / inner(gradient, gradient)) * gradient;
  }
  const double share = norm(step) / length;
  return share > least_bulge && share < most_bulge ? std::optional(step) : std::nullopt;
}

/// Moves the middles of edges, and the cells around them by the quadratic 4 a b in the barycentric
/// coordinates of each edge's ends.
class Bender {
 public:
  explicit Bender(const Mesh& mesh) : mesh_(mesh), map_(mesh) {}

  void add_interface(const LevelSet& level, const std::vector<bool>& lies_on) {
    for (int cell = 0; cell < mesh_.cell_count(); ++cell) {
      for_each_edge(mesh_.cell_vertices(cell), [&](Edge edge, int a, int b) {
        if (edge.second >= std::ssize(lies_on) || !lies_on[edge.first] || !lies_on[edge.second] ||
            bulges_.contains(edge))
          return;
        map_.select(cell);
        const std::vector<Point>& corners = mesh_.reference().vertices;
        const std::optional<Point> step =
            step_to_interface(level, map_(0.5 * (corners[a] + corners[b])).x,
                              norm(mesh_.corner(cell, a) - mesh_.corner(cell, b)), mesh_.dim());
        if (step) bulges_[edge] = {*step, mesh_.region[cell]};
      });
    }
  }

  Mesh bent() {
    for (int cell = 0; cell < mesh_.cell_count(); ++cell) keep_outlines(cell);
    for (std::size_t before = 0; before != bulges_.size();) {
      before = bulges_.size();
      for (int cell = 0; cell < mesh_.cell_count(); ++cell) {
        if (!folds(cell)) continue;
        for_each_edge(mesh_.cell_vertices(cell), [&](Edge edge, int, int) { bulges_.erase(edge); });
      }
    }
    if (bulges_.empty()) return mesh_;
    Mesh result = mesh_.empty_copy();
    result.order = std::max(mesh_.order, 2);
    for (int cell = 0; cell < mesh_.cell_count(); ++cell) {
      std::vector<Point> nodes(mesh_.cell_nodes(cell).begin(), mesh_.cell_nodes(cell).end());
      if (select(cell)) {
        nodes.clear();
        for (const Point& xi : Lagrange::equispaced(result.shape, result.order).nodes())
          nodes.push_back(bent_map(xi).x);
      }
      result.add_cell(mesh_.cell_vertices(cell), nodes, mesh_.region[cell],
                      mesh_.cell_facets(cell));
    }
    return result;
  }

 private:
  struct Bulge {
    Point step;
    int region;  ///< of one cell around the edge
  };
  struct LocalBulge {
    int a;
    int b;
    Point step;
  };

  /// Drops the bulges that would move the edge of a region, or leave the plane of a boundary.
  void keep_outlines(int cell) {
    constexpr double in_plane = 1e-6;
    const ReferenceCell& reference = mesh_.reference();
    for_each_edge(mesh_.cell_vertices(cell), [&](Edge edge, int a, int b) {
      const auto found = bulges_.find(edge);
      if (found == bulges_.end()) return;
      const Point& step = found->second.step;
      bool may_move = found->second.region == mesh_.region[cell];
      for (int f = 0; f < reference.facet_count(); ++f) {
        const Entity& facet = reference.facets[f];
        if (mesh_.cell_facets(cell)[f] == interior_facet ||
            (facet.mask >> a & facet.mask >> b & 1U) == 0)
          continue;
        const auto side = [&](int k) {
          return mesh_.corner(cell, facet.vertices[k]) - mesh_.corner(cell, facet.vertices[0]);
        };
        const Point normal = cross(side(1), mesh_.dim() == 3 ? side(2) : Point{0, 0, 1});
        may_move = may_move && !mesh_.is_curved(cell) &&
                   std::abs(inner(normal, step)) < in_plane * norm(normal) * norm(step);
      }
      if (!may_move) bulges_.erase(found);
    });
  }

  /// False if the cell has no bulge.
  bool select(int cell) {
    local_.clear();
    for_each_edge(mesh_.cell_vertices(cell), [&](Edge edge, int a, int b) {
      if (const auto found = bulges_.find(edge); found != bulges_.end())
        local_.push_back({a, b, found->second.step});
    });
    map_.select(cell);
    return !local_.empty();
  }

  MappedPoint bent_map(const Point& xi) {
    const std::array weights{1 - xi[0] - xi[1] - xi[2], xi[0], xi[1], xi[2]};
    const auto slope = [](int vertex, int axis) { return vertex == 0 ? -1 : vertex == axis + 1; };
    MappedPoint mapped = map_(xi);
    for (const auto& [a, b, step] : local_) {
      mapped.x = mapped.x + 4 * weights[a] * weights[b] * step;
      for (int k = 0; k < mesh_.dim(); ++k) {
        Point& column = mapped.jacobian.columns[k];
        column = column + 4 * (slope(a, k) * weights[b] + weights[a] * slope(b, k)) * step;
      }
    }
    return mapped;
  }

  bool folds(int cell) {
    constexpr int lattice_order = 4;  // above the degree of the determinant
    return select(cell) &&
           std::ranges::any_of(
               Lagrange::equispaced(mesh_.shape, lattice_order).nodes(), [&](const Point& xi) {
                 return bent_map(xi).jacobian.determinant() / map_(xi).jacobian.determinant() <
                        least_jacobian;
               });
  }

  const Mesh& mesh_;
  CellMap map_;
  std::map<Edge, Bulge> bulges_;
  std::vector<LocalBulge> local_;  ///< of the selected cell
};

}  // namespace

std::optional<FittedMesh> fit_to_interfaces(const Mesh& mesh, const std::vector<bool>& marked,
                                            std::span<const LevelSet> interfaces) {
  Cutter cutter(mesh, marked);
  std::vector<std::vector<bool>> lies_on;
  for (const LevelSet& level : interfaces) lies_on.push_back(cutter.cut_along(level));
  std::vector<Piece>& pieces = cutter.pieces;
  if (std::ssize(pieces) == mesh.cell_count()) return std::nullopt;

  // This keeps the order in space, and that along an interval.
  std::ranges::stable_sort(pieces, {}, [](const Piece& piece) {
    return std::pair(piece.parent, piece.xi[0][0] + piece.xi[1][0]);
  });
  FittedMesh fitted{mesh.empty_copy()};
  add_pieces(mesh, pieces, fitted.mesh);
  for (const Piece& piece : pieces) fitted.parents.push_back(piece.parent);
  if (mesh.dim() > 1) {
    Bender bender(fitted.mesh);
    for (std::size_t k = 0; k < interfaces.size(); ++k)
      bender.add_interface(interfaces[k], lies_on[k]);
    fitted.mesh = bender.bent();
  }
  return fitted;
}

}  // namespace eigenbayes::detail
