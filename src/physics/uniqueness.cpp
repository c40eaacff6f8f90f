#include "physics/uniqueness.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "linalg/floating_solver.hpp"

namespace eigenbayes::detail {

void require_unique_steady_state(const Level& level, const std::string& origin) {
  const Pattern& pattern = level.space.pattern();
  std::vector<bool> is_held = level.boundary.nodes_on({BoundaryKind::dirichlet});
  Vector transfer(pattern.entries());
  level.boundary.add_transfer(transfer);
  for (int node = 0; node < pattern.rows(); ++node) {
    for (auto entry = pattern.row_start[node]; entry < pattern.row_start[node + 1]; ++entry) {
      if (std::abs(transfer[entry]) > 0) is_held[node] = true;
    }
  }
  if (!has_floating_piece(level.space.layout(), pattern, is_held)) return;
  const bool elsewhere = level.space.comm().any(std::ranges::count(is_held, true) > 0);
  refuse(
      "{} fixes u nowhere{}, so the steady problem has no unique solution. Give some part{} "
      "dirichlet or robin.",
      origin, elsewhere ? " on one of the mesh's separate pieces" : "",
      elsewhere ? " of each piece" : "");
}

}  // namespace eigenbayes::detail
