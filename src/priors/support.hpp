#pragma once

#include "fem/level.hpp"

namespace eigenbayes::detail {

/// Where an unknown lives. A body is a mesh that each space group shares. Any other axis, such as
/// time, is a mesh of an interval.
struct Support {
  const Level& level;
  const ProcessGrid& grid;
  std::uint64_t mesh_key = 0;  ///< a hash of the mesh, for what is stored

  const Space& space() const { return level.space; }
};

}  // namespace eigenbayes::detail
