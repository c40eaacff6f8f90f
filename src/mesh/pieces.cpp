#include "mesh/pieces.hpp"

#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {

Piece piece_of(const Mesh& mesh, int cell, std::span<const int> corners) {
  Piece piece{.parent = cell};
  for (std::size_t v = 0; v < corners.size(); ++v) {
    piece.vertices[v] = mesh.cell_vertices(cell)[corners[v]];
    piece.xi[v] = mesh.reference().vertices[corners[v]];
    piece.support[v] = 1U << corners[v];
  }
  return piece;
}

std::vector<Piece> whole_simplices(const Mesh& mesh) {
  std::vector<Piece> pieces;
  pieces.reserve(mesh.cell_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell)
    pieces.push_back(piece_of(mesh, cell, mesh.reference().entities.back().vertices));
  return pieces;
}

Piece split_piece(Piece& piece, int a, int b, double fraction, int vertex) {
  const Point xi = (1 - fraction) * piece.xi[a] + fraction * piece.xi[b];
  const unsigned support = piece.support[a] | piece.support[b];
  Piece other = piece;
  for (auto [part, v] : {std::pair{&piece, a}, std::pair{&other, b}}) {
    part->vertices[v] = vertex;
    part->xi[v] = xi;
    part->support[v] = support;
  }
  return other;
}

void add_pieces(const Mesh& from, const std::vector<Piece>& pieces, Mesh& to) {
  const ReferenceCell& simplex = to.reference();
  CellMap map(from);
  std::vector<Point> nodes;
  for (const Piece& piece : pieces) {
    map.select(piece.parent);
    nodes.clear();
    for (const Point& xi : Lagrange::equispaced(to.shape, map.is_affine() ? 1 : to.order).nodes()) {
      Point at = piece.xi[0];
      for (int k = 0; k < simplex.dim; ++k) at = at + xi[k] * (piece.xi[k + 1] - piece.xi[0]);
      nodes.push_back(map(at).x);
    }
    std::vector<int> labels(simplex.facet_count(), interior_facet);
    for (int f = 0; f < simplex.facet_count(); ++f) {
      unsigned support = 0;
      for (const int v : simplex.facets[f].vertices) support |= piece.support[v];
      for (int g = 0; g < from.reference().facet_count(); ++g) {
        const bool lies_on = (support & ~from.reference().facets[g].mask) == 0;
        if (lies_on) labels[f] = from.cell_facets(piece.parent)[g];
      }
    }
    to.add_cell(std::span(piece.vertices).first(simplex.vertex_count()), nodes,
                from.region[piece.parent], labels);
  }
}

}  // namespace eigenbayes::detail
