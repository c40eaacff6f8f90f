#pragma once

#include "linalg/layout.hpp"
#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

/// A mesh spread over a space group.
///
/// Each rank has a run of consecutive cells. Vertices, edges and faces are numbered by their first
/// appearance and owned by the rank where that is. Every numbering built on this is therefore
/// consecutive by rank and yet independent of the number of ranks, so stored vectors need no
/// permutation.
class DistributedMesh {
 public:
  /// `whole` is read on the group's root only. Collective.
  DistributedMesh(const Comm& space, const Mesh& whole);

  const Comm& comm() const { return entities_->comm(); }
  const Mesh& local() const { return local_; }
  int dim() const { return local_.dim(); }
  std::int64_t first_cell() const { return first_cell_; }
  std::int64_t total_cells() const { return total_cells_; }

  const Layout& entities() const { return *entities_; }
  /// A cell's entities in the reference cell's order, by their local numbers.
  std::span<const int> cell_entities(int cell) const {
    const std::size_t count = local_.reference().entity_count();
    return {&cell_entities_[cell * count], count};
  }

  const Box& bounds() const { return bounds_; }
  double measure() const { return measure_; }
  const Vector& cell_measures() const { return cell_measures_; }
  bool has_curved_cells() const { return curved_; }

 private:
  void localise_entities(const Comm& space);
  void take_measures();

  Mesh local_;
  std::vector<int> cell_entities_;
  std::optional<Layout> entities_;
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
