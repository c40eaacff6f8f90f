#pragma once

#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

/// A simplex inside a cell of the mesh being refined.
struct Piece {
  int parent = 0;
  int bisections_left = 0;
  std::array<int, 4> vertices{};
  std::array<Point, 4> xi{};          ///< in the parent's reference cell
  std::array<unsigned, 4> support{};  ///< the parent's vertices that each vertex lies between
};

/// The simplex on these of a cell's corners.
Piece piece_of(const Mesh& mesh, int cell, std::span<const int> corners);
/// Each cell of a mesh of simplices as one piece.
std::vector<Piece> whole_simplices(const Mesh& mesh);

/// Puts a new vertex at this fraction of the way from vertex a to b. Turns `piece` into the part at
/// b, and returns the part at a.
Piece split_piece(Piece& piece, int a, int b, double fraction, int vertex);

/// Makes cells of the pieces, with their parents' shape, region and boundary labels.
void add_pieces(const Mesh& from, const std::vector<Piece>& pieces, Mesh& to);

}  // namespace eigenbayes::detail
