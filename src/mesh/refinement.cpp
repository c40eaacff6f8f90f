#include "mesh/refinement.hpp"

#include "mesh/cell_map.hpp"
#include "mesh/entity_table.hpp"
#include "mesh/pieces.hpp"

namespace eigenbayes::detail {
namespace {

/// The pulling triangulation: cones from an entity's lowest-numbered vertex over its far sides.
/// Neighbours agree on a shared face because its vertex numbers alone decide.
std::vector<std::vector<int>> pulling_triangulation(const Mesh& mesh, int cell,
                                                    const Entity& entity) {
  if (entity.dim <= 1) return {entity.vertices};
  const std::span<const int> numbers = mesh.cell_vertices(cell);
  const int apex = *std::min_element(entity.vertices.begin(), entity.vertices.end(),
                                     [&](int a, int b) { return numbers[a] < numbers[b]; });
  std::vector<std::vector<int>> simplices;
  for (const Entity& side : mesh.reference().entities) {
    const unsigned allowed = entity.mask & ~(1U << apex);
    if (side.dim != entity.dim - 1 || (side.mask & ~allowed) != 0) continue;
    for (std::vector<int>& base : pulling_triangulation(mesh, cell, side)) {
      base.push_back(apex);
      simplices.push_back(std::move(base));
    }
  }
  return simplices;
}

class Bisector {
 public:
  explicit Bisector(const Mesh& mesh) : map_(mesh), positions_(vertex_positions(mesh)) {
    first_midpoint_ = static_cast<int>(positions_.size());
    unit_ = mesh.cell_size(0);
    for (const Entity& entity : mesh.reference().entities) {
      if (entity.dim == 1) edges_.push_back(entity);
    }
  }

  bool must_split(const Piece& piece) const {
    const auto is_split = [&](const Entity& edge) {
      return split_edges_.find(EntityTable::key(piece.vertices, edge)) != EntityTable::absent;
    };
    return piece.bisections_left > 0 || std::any_of(edges_.begin(), edges_.end(), is_split);
  }

  /// Turns `piece` into one half and returns the other.
  Piece split(Piece& piece) {
    const Entity& edge =
        *std::max_element(edges_.begin(), edges_.end(), [&](const Entity& a, const Entity& b) {
          return edge_priority(piece, a) < edge_priority(piece, b);
        });
    const int a = edge.vertices[0];
    const int b = edge.vertices[1];
    const Point xi = 0.5 * (piece.xi[a] + piece.xi[b]);
    const int middle =
        first_midpoint_ + split_edges_.insert(EntityTable::key(piece.vertices, edge));
    if (middle == std::ssize(positions_)) {
      map_.select(piece.parent);
      positions_.push_back(map_(xi).x);
    }
    piece.bisections_left = std::max(piece.bisections_left - 1, 0);
    return split_piece(piece, a, b, 0.5, middle);
  }

 private:
  /// A strict order of the edges, on which neighbours agree and which rounding does not upset.
  std::pair<double, EntityTable::Key> edge_priority(const Piece& piece, const Entity& edge) const {
    const EntityTable::Key key = EntityTable::key(piece.vertices, edge);
    constexpr double resolution = 1e6;  // lengths that agree to six digits count as equal
    const double length = norm(positions_[key[0]] - positions_[key[1]]) / unit_;
    return {std::round(resolution * std::log(length)), key};
  }

  CellMap map_;
  std::vector<Point> positions_;
  int first_midpoint_ = 0;
  double unit_ = 1;
  std::vector<Entity> edges_;
  EntityTable split_edges_;
};

}  // namespace

Mesh bisect(const Mesh& mesh, const std::vector<int>& times) {
  std::vector<Piece> pieces = whole_simplices(mesh);
  for (Piece& piece : pieces) piece.bisections_left = times[piece.parent];
  Bisector bisector(mesh);
  for (std::size_t before = 0; before != pieces.size();) {
    before = pieces.size();
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      while (bisector.must_split(pieces[i])) pieces.push_back(bisector.split(pieces[i]));
    }
  }
  Mesh refined = mesh.empty_copy();
  add_pieces(mesh, pieces, refined);
  return sorted_in_space(refined);
}

Mesh refine_to_size(Mesh mesh, double longest_edge) {
  while (true) {
    std::vector<int> times(mesh.cell_count());
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      times[cell] = mesh.cell_size(cell) > longest_edge ? 1 : 0;
    }
    if (std::count(times.begin(), times.end(), 1) == 0) return mesh;
    mesh = mesh.reference().is_simplex ? bisect(mesh, times) : split_into_simplices(mesh);
  }
}

Mesh split_into_simplices(const Mesh& mesh, std::vector<int>* parents) {
  std::vector<Piece> pieces;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const std::vector<int>& corners :
         pulling_triangulation(mesh, cell, mesh.reference().entities.back())) {
      pieces.push_back(piece_of(mesh, cell, corners));
      if (parents != nullptr) parents->push_back(cell);
    }
  }
  Mesh split = mesh.empty_copy();
  split.shape = ReferenceCell::simplex(mesh.dim()).shape;
  // A map of degree q in each variable has total degree q dim. Terms beyond these are negligible.
  split.order = std::max(mesh.order, std::min(mesh.order * mesh.dim(), mesh.dim() == 2 ? 8 : 6));
  add_pieces(mesh, pieces, split);
  return split;
}

void append_cells(const Mesh& from, Mesh& to) { add_pieces(from, whole_simplices(from), to); }

}  // namespace eigenbayes::detail
