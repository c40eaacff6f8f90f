#pragma once

#include "fem/field.hpp"
#include "linalg/sparse.hpp"
#include "mesh/distributed_mesh.hpp"
#include "mesh/lagrange.hpp"

namespace eigenbayes::detail {

/// Continuous Lagrange elements. A function is a vector over all of a rank's nodes, the boundary's
/// and the ghosts included; solvers leave out the fixed ones.
class Space {
 public:
  /// `mesh` must outlive the space. Collective.
  Space(const DistributedMesh& mesh, int degree);
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  const DistributedMesh& mesh() const { return mesh_; }
  const Comm& comm() const { return mesh_.comm(); }
  const Lagrange& element() const { return element_; }
  int degree() const { return element_.degree(); }
  const Layout& layout() const { return *layout_; }
  /// The nodes on this rank, ghosts included.
  int size() const { return layout_->local(); }
  std::span<const int> cell_nodes(int cell) const {
    const std::size_t count = element_.size();
    return {&cell_nodes_[cell * count], count};
  }
  /// The positions in an element of the nodes on one of its facets.
  const std::vector<int>& facet_nodes(int facet) const { return facet_nodes_[facet]; }
  /// The pattern of the matrices that this rank assembles from its cells.
  const Pattern& pattern() const;

  /// Each owned node as a site, in the first cell that has it.
  std::vector<Site> owned_sites() const;
  /// The forms that give a function's values at the sites.
  SparseRows evaluation(std::span<const Site> sites) const;
  /// The values of a block of functions at the sites, without keeping those forms.
  Matrix values_at(std::span<const Site> sites, ConstView block) const;
  /// A function of this space as a coefficient on its mesh.
  Coefficient as_coefficient(std::span<const double> function) const;
  /// The interpolant of a block of functions from another space on the same mesh.
  Matrix interpolate(const Space& from, ConstView block) const;
  /// Copies a cell's rows of a block.
  void gather(int cell, ConstView block, View into) const;

 private:
  std::vector<int> number_nodes(const std::vector<std::vector<int>>& nodes_of_entity);

  const DistributedMesh& mesh_;
  const Lagrange& element_;
  std::vector<int> cell_nodes_;
  std::vector<std::vector<int>> facet_nodes_;
  std::optional<Layout> layout_;
  mutable std::optional<Pattern> pattern_;
};

}  // namespace eigenbayes::detail
