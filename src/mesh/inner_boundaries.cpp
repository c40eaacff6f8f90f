#include "mesh/inner_boundaries.hpp"

#include "mesh/cell_search.hpp"

namespace eigenbayes::detail {
namespace {

/// In cell sizes. Two meshes of one curve differ by less.
constexpr double margin = 1e-3;

bool is_in_domain(const Mesh& mesh, const CellTree& tree, const Point& x) {
  CellProbe probe(mesh);
  // Rounding may put a point of the boundary just outside every cell's box.
  const double rounding = 1e-9 * (norm(x) + mesh.cell_size(0));
  return tree.any_near(Box{x, x}.widened(rounding), [&](int cell) {
    probe.select(cell);
    return probe.contains(x, margin);
  });
}

bool share_any(const std::vector<int>& a, const std::vector<int>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

/// The label for exactly these tags, which is added to `groups` if need be.
int label_for(const std::vector<int>& tags, const Groups& named, Groups& groups) {
  for (const int tag : tags) {
    const auto position = std::ranges::lower_bound(groups.tags, tag);
    if (position != groups.tags.end() && *position == tag) continue;
    groups.names.insert(groups.names.begin() + (position - groups.tags.begin()),
                        named.names[std::ranges::find(named.tags, tag) - named.tags.begin()]);
    groups.tags.insert(position, tag);
  }
  const auto label = std::ranges::find(groups.tags_of_label, tags) - groups.tags_of_label.begin();
  if (label == groups.label_count()) groups.tags_of_label.push_back(tags);
  return static_cast<int>(label);
}

}  // namespace

GroupPlaces find_places(const BuiltMesh& built, const std::string& name_or_number) {
  const std::vector<int> tags = built.side_groups.find(name_or_number);
  GroupPlaces places{share_any(tags, built.mesh.boundaries.tags)};
  std::optional<CellTree> tree;
  for (const LooseSide& side : built.loose_sides) {
    std::optional<Point>& place = side.facet ? places.between_cells : places.across_cells;
    if (place || !share_any(tags, side.tags)) continue;
    if (!side.facet && !tree) tree.emplace(built.mesh);
    if (side.facet || is_in_domain(built.mesh, *tree, side.centre)) place = side.centre;
  }
  return places;
}

void label_inner_boundaries(BuiltMesh& built, const std::vector<std::string>& names_or_numbers) {
  std::set<int> wanted;
  for (const std::string& name : names_or_numbers)
    std::ranges::copy(built.side_groups.find(name), std::inserter(wanted, wanted.end()));
  Mesh& mesh = built.mesh;
  EntityTable facets;
  std::vector<int> labels;
  for (const LooseSide& side : built.loose_sides) {
    std::vector<int> tags;
    std::ranges::set_intersection(side.tags, wanted, std::back_inserter(tags));
    if (!side.facet || tags.empty()) continue;
    facets.insert(*side.facet);
    labels.push_back(label_for(tags, built.side_groups, mesh.boundaries));
  }
  if (labels.empty()) return;
  auto label = mesh.facet_labels.begin();
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const Entity& facet : mesh.reference().facets) {
      const int number = facets.find(EntityTable::key(mesh.cell_vertices(cell), facet));
      if (number != EntityTable::absent) *label = labels[number];
      ++label;
    }
  }
}

}  // namespace eigenbayes::detail
