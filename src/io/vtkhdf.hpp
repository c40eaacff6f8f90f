#pragma once

#include <filesystem>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

struct NamedValues {
  std::string name;
  Vector values;
};

/// One rank's part of a grid of linear cells. Points are numbered over all ranks, in rank order.
struct VtkGrid {
  int dim = 0;
  int corners = 0;  ///< of each cell, ordered with x fastest
  Vector points;    ///< three coordinates each
  std::vector<std::int64_t> cells;
  std::vector<NamedValues> point_data;
  std::vector<NamedValues> cell_data;
};

/// Writes a VTKHDF file for ParaView. Collective.
void write_vtkhdf(const std::filesystem::path& file, const Comm& comm, const VtkGrid& grid);

}  // namespace eigenbayes::detail
