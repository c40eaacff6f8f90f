#pragma once

#include <span>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A list of numbers for each cell.
struct CellRecords {
  std::vector<std::int64_t> start{0};
  Vector values;
};

/// Distributes the root's cells as a DMPlex, in runs of consecutive cells, and returns the records
/// of this rank's cells in their original order. Other ranks pass no cells. Collective.
CellRecords distribute_cells(const Comm& comm, int dim, int vertices_per_cell,
                             std::span<const int> vertices, const CellRecords& records);

}  // namespace eigenbayes::detail
