#include "physics/uniqueness.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// Makes `marks` positive on every node that a chain of cells joins to a marked one.
void flood(const Space& space, Vector& marks) {
  std::vector<bool> visited(marks.size());
  std::vector<int> front;
  while (true) {
    space.layout().sum_shared(as_writable_column(marks));
    for (int node = 0; node < space.size(); ++node) {
      if (marks[node] > 0 && !visited[node]) front.push_back(node);
      visited[node] = marks[node] > 0;
    }
    if (!space.comm().any(!front.empty())) return;
    while (!front.empty()) {
      const int node = front.back();
      front.pop_back();
      for (const int neighbour : space.pattern().row(node)) {
        if (!visited[neighbour]) front.push_back(neighbour);
        visited[neighbour] = true;
      }
    }
    std::ranges::copy(visited, marks.begin());
  }
}

}  // namespace

void require_unique_steady_state(const Level& level, const std::string& origin) {
  const Pattern& pattern = level.space.pattern();
  const std::vector<bool> fixed = level.boundary.nodes_on({BoundaryKind::dirichlet});
  Vector transfer(pattern.entries());
  level.boundary.add_transfer(transfer);
  Vector marks(fixed.begin(), fixed.end());
  for (int node = 0; node < pattern.rows(); ++node) {
    for (auto entry = pattern.row_start[node]; entry < pattern.row_start[node + 1]; ++entry)
      marks[node] += std::abs(transfer[entry]);
  }
  flood(level.space, marks);
  const Comm& comm = level.space.comm();
  if (!comm.any(std::ranges::count(marks, 0.0) > 0)) return;
  const bool elsewhere = comm.any(dot(marks, marks) > 0);
  refuse(
      "{} fixes u nowhere{}, so the steady problem has no unique solution. Give some part{} "
      "dirichlet or robin.",
      origin, elsewhere ? " on one of the mesh's separate pieces" : "",
      elsewhere ? " of each piece" : "");
}

}  // namespace eigenbayes::detail
