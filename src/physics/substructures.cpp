#include "physics/substructures.hpp"

#include "core/sorted.hpp"
#include "linalg/ordering.hpp"

namespace eigenbayes::detail {
namespace {

using Lists = std::vector<std::vector<int>>;

Pattern as_pattern(Lists lists) {
  Pattern pattern;
  for (std::vector<int>& list : lists) {
    std::ranges::copy(sorted_distinct(std::move(list)), std::back_inserter(pattern.columns));
    pattern.end_row();
  }
  return pattern;
}

}  // namespace

Substructures::Substructures(const Space& space, const std::vector<bool>& fixed,
                             std::span<const int> region, std::span<const double> transfer)
    : place(space.size(), -1), inside(space.size(), -1) {
  Lists lists(std::ranges::max(region) + 1);
  for (int cell = 0; cell < std::ssize(region); ++cell)
    std::ranges::copy(space.cell_nodes(cell), std::back_inserter(lists[region[cell]]));
  nodes = as_pattern(std::move(lists));

  std::vector<int> sharers(space.size());
  for (const int node : nodes.columns) ++sharers[node];
  const Pattern& pattern = space.pattern();
  for (int node = 0; node < space.size(); ++node) {
    const std::span robin = transfer.subspan(pattern.row_start[node], pattern.row(node).size());
    if (!fixed[node] && (sharers[node] > 1 || dot(robin, robin) > 0)) place[node] = skeleton_size++;
  }
  for (int k = 0; k < regions(); ++k) {
    for (const int node : nodes.row(k)) {
      if (place[node] >= 0) borders.columns.push_back(place[node]);
      if (place[node] < 0 && !fixed[node]) inside[node] = k;
    }
    borders.end_row();
  }
}

int Substructures::widest_border() const {
  std::size_t widest = 0;
  for (int k = 0; k < regions(); ++k) widest = std::max(widest, borders.row(k).size());
  return static_cast<int>(widest);
}

double Substructures::border_pairs() const {
  double sum = 0;
  for (int k = 0; k < regions(); ++k) sum += std::pow(borders.row(k).size(), 2);
  return sum;
}

Pattern Substructures::skeleton_pattern() const {
  Lists rows(skeleton_size);
  for (int k = 0; k < regions(); ++k) {
    for (const int i : borders.row(k))
      std::ranges::copy(borders.row(k), std::back_inserter(rows[i]));
  }
  return as_pattern(std::move(rows));
}

std::vector<int> Substructures::dissection(std::span<const int> region) const {
  const auto cells = static_cast<int>(region.size());
  CellSpans spans(skeleton_size, {cells, 0});
  for (int cell = 0; cell < cells; ++cell) {
    for (const int i : borders.row(region[cell])) spans[i] = {std::min(spans[i][0], cell), cell};
  }
  return dissection_order(spans);
}

std::vector<int> Substructures::colours() const {
  std::vector<int> chosen;
  Lists at_node(place.size());
  for (int k = 0; k < regions(); ++k) {
    const auto is_taken = [&](int colour) {
      return std::ranges::any_of(
          nodes.row(k), [&](int node) { return std::ranges::count(at_node[node], colour) > 0; });
    };
    int colour = 0;
    while (is_taken(colour)) ++colour;
    chosen.push_back(colour);
    for (const int node : nodes.row(k)) at_node[node].push_back(colour);
  }
  return chosen;
}

}  // namespace eigenbayes::detail
