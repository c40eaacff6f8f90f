#pragma once

#include "fem/level.hpp"

namespace eigenbayes::detail {

/// Where an unknown field lives: a mesh that each space group shares. A history has knots instead,
/// and its HistoryPrior needs no support.
struct Support {
  const Level& level;
  const ProcessGrid& grid;
  std::uint64_t mesh_key = 0;  ///< a hash of the mesh, for what is stored

  const Space& space() const { return level.space; }
};

}  // namespace eigenbayes::detail
