#pragma once

#include <span>

#include "core/comm.hpp"
#include "core/matrix.hpp"
#include "mesh/reference_cell.hpp"

namespace eigenbayes::detail {

// The mesh's partition, and the topology between its parts, by PETSc's DMPlex. All is collective.

/// A list of numbers for each cell.
struct CellRecords {
  std::vector<std::int64_t> start{0};
  Vector values;
};

/// Distributes the root's cells as a DMPlex, in runs of consecutive cells, and returns the records
/// of this rank's cells in their original order. Other ranks pass no cells.
CellRecords distribute_cells(const Comm& comm, int dim, int vertices_per_cell,
                             std::span<const int> vertices, const CellRecords& records);

/// The vertices, edges and faces of some of each rank's cells, as a parallel DMPlex, which knows
/// those that ranks share.
class SharedTopology {
 public:
  /// `vertices` has each cell's global numbers.
  SharedTopology(const Comm& comm, const ReferenceCell& cell, std::span<const int> vertices);
  ~SharedTopology();

  /// The global numbers of each entity's vertices, in any order.
  std::vector<std::vector<int>> entities() const;
  /// Gives each entity the largest value that any rank has for it.
  void max_shared(std::span<double> values) const;

 private:
  struct Plex;
  std::unique_ptr<Plex> plex_;
};

}  // namespace eigenbayes::detail
