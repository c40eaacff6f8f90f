#pragma once

#include "mesh/entity_numbering.hpp"

namespace eigenbayes::detail {

/// This rank's run of the cells of a mesh that the root has. Collective.
Mesh part_of(const Comm& space, const Mesh& whole);

/// A mesh spread over a space group.
///
/// Each rank has a run of consecutive cells. Vertices, edges and faces are numbered by their first
/// appearance and owned by the rank where that is. Every numbering built on this is therefore
/// consecutive by rank and yet independent of the number of ranks, so stored vectors need no
/// permutation.
class DistributedMesh {
 public:
  struct Part {
    Mesh cells;
  };
  /// Collective, as is the next.
  DistributedMesh(const Comm& space, Part part);
  /// `whole` is read on the group's root only.
  DistributedMesh(const Comm& space, const Mesh& whole)
      : DistributedMesh(space, Part{part_of(space, whole)}) {}

  const Comm& comm() const { return entities_.layout.comm(); }
  const Mesh& local() const { return local_; }
  int dim() const { return local_.dim(); }
  std::int64_t first_cell() const { return first_cell_; }
  std::int64_t total_cells() const { return total_cells_; }

  const Layout& entities() const { return entities_.layout; }
  /// A cell's entities in the reference cell's order, by their local numbers.
  std::span<const int> cell_entities(int cell) const {
    const std::size_t count = local_.reference().entity_count();
    return {&entities_.of_cells[cell * count], count};
  }

  const Box& bounds() const { return bounds_; }
  double measure() const { return measure_; }
  const Vector& cell_measures() const { return cell_measures_; }
  bool has_curved_cells() const { return curved_; }

 private:
  void take_measures();

  Mesh local_;
  EntityNumbering entities_;
  std::int64_t first_cell_ = 0;
  std::int64_t total_cells_ = 0;
  Box bounds_;
  double measure_ = 0;
  Vector cell_measures_;
  bool curved_ = false;
};

/// The length, area or volume of each cell.
Vector cell_measures(const Mesh& mesh);

}  // namespace eigenbayes::detail
