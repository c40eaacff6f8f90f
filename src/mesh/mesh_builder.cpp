#include "mesh/mesh_builder.hpp"

#include "core/error.hpp"
#include "core/sorted.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/mesh_defects.hpp"
#include "mesh/refinement.hpp"

namespace eigenbayes::detail {
namespace {

Groups named_groups(const RawMesh& raw, int dim, const std::set<int>& tags) {
  Groups groups;
  for (const int tag : tags) {
    const auto name = raw.names.find({dim, tag});
    groups.tags.push_back(tag);
    groups.names.push_back(name == raw.names.end() ? "" : name->second);
  }
  return groups;
}

/// Gathers the groups of each distinct element, and hands out labels for them.
class Labeller {
 public:
  Labeller(const RawMesh& raw, int dim) : raw_(raw), dim_(dim) {
    const ElementList& list = raw.elements[dim];
    for (int i = 0; i < list.size(); ++i) {
      const int number = table_.insert(EntityTable::key(list.corners(i)));
      if (number == std::ssize(first_listing)) {
        first_listing.push_back(i);
      } else {
        more_listings_.emplace(number, i);
      }
    }
  }

  std::vector<int> first_listing;  ///< of each distinct element

  int find(const EntityTable::Key& key) const { return table_.find(key); }

  std::vector<int> tags(int element) const {
    if (element == EntityTable::absent) return {};
    const ElementList& list = raw_.elements[dim_];
    std::vector<int> all = list.tags(first_listing[element]);
    const auto [first, last] = more_listings_.equal_range(element);
    for (auto listing = first; listing != last; ++listing) {
      const std::vector<int>& more = list.tags(listing->second);
      all.insert(all.end(), more.begin(), more.end());
    }
    return sorted_distinct(std::move(all));
  }

  int label(int element) {
    return labels_.try_emplace(tags(element), std::ssize(labels_)).first->second;
  }

  /// The groups of the labels handed out so far.
  Groups groups() const {
    std::set<int> used;
    for (const auto& [members, number] : labels_) used.insert(members.begin(), members.end());
    Groups groups = named_groups(raw_, dim_, used);
    groups.tags_of_label.resize(labels_.size());
    for (const auto& [members, number] : labels_) groups.tags_of_label[number] = members;
    return groups;
  }

 private:
  const RawMesh& raw_;
  int dim_;
  EntityTable table_;
  std::multimap<int, int> more_listings_;
  std::map<std::vector<int>, int> labels_;
};

Mesh collect_cells(const RawMesh& raw) {
  const ElementList& list = raw.cells();
  Labeller cells(raw, raw.dim());
  std::map<Shape, Mesh> parts;
  for (int element = 0; element < std::ssize(cells.first_listing); ++element) {
    const int i = cells.first_listing[element];
    if (list.order(i) != list.order(0)) {
      refuse("{}: the cells differ in their order. Save the mesh with one element order.",
             raw.source);
    }
    Mesh& part = parts[list.shape(i)];
    part.shape = list.shape(i);
    part.order = list.order(i);
    const std::array<int, 6> unknown_yet{};
    part.add_cell(list.corners(i), list.nodes(i), cells.label(element),
                  std::span(unknown_yet).first(part.reference().facet_count()));
  }
  if (parts.size() > 1 && raw.dim() == 3) {
    refuse(
        "{}: the mesh mixes tetrahedra and hexahedra. Mesh it with one kind, for example without "
        "Recombine.",
        raw.source);
  }
  Mesh mesh = std::move(parts.rbegin()->second);
  if (parts.size() > 1) {  // Gmsh's recombination often leaves a few triangles.
    mesh = split_into_simplices(mesh);
    append_cells(parts.begin()->second, mesh);
  }
  mesh.regions = cells.groups();
  return mesh;
}

/// Labels the boundary, and lists the sides of groups that lie elsewhere.
void label_sides(const RawMesh& raw, BuiltMesh& built) {
  Mesh& mesh = built.mesh;
  const ReferenceCell& reference = mesh.reference();
  EntityTable facets;
  std::vector<int> cells_at;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int f = 0; f < reference.facet_count(); ++f) {
      const Entity& facet = reference.facets[f];
      const int number = facets.insert(EntityTable::key(mesh.cell_vertices(cell), facet));
      mesh.facet_labels[std::size_t(cell) * reference.facet_count() + f] = number;
      cells_at.resize(facets.size());
      if (++cells_at[number] > 2) {
        refuse("{}: three cells share one side near {}. Mesh the domain again without overlaps.",
               raw.source, format_point(mesh.corner(cell, facet.vertices[0]), mesh.dim()));
      }
    }
  }
  if (const std::optional<Point> fold = find_fold(mesh, mesh.facet_labels)) {
    throw InvalidCell(fmt::format(
        "{}: the cells at {} are folded over each other. Move the node there back between its "
        "neighbours, or mesh that place again.",
        raw.source, format_point(*fold, mesh.dim())));
  }
  Labeller tagged(raw, reference.dim - 1);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int f = 0; f < reference.facet_count(); ++f) {
      int& label = mesh.facet_labels[std::size_t(cell) * reference.facet_count() + f];
      label = cells_at[label] == 2 ? interior_facet
                                   : tagged.label(tagged.find(EntityTable::key(
                                         mesh.cell_vertices(cell), reference.facets[f])));
    }
  }
  mesh.boundaries = tagged.groups();

  std::set<int> all_tags;
  for (int side = 0; side < std::ssize(tagged.first_listing); ++side) {
    const std::vector<int> tags = tagged.tags(side);
    all_tags.insert(tags.begin(), tags.end());
    const int i = tagged.first_listing[side];
    const EntityTable::Key key = EntityTable::key(raw.sides().corners(i));
    const int number = facets.find(key);
    const bool is_facet = number != EntityTable::absent;
    if (tags.empty() || (is_facet && cells_at[number] == 1)) continue;
    LooseSide& loose = built.loose_sides.emplace_back(LooseSide{tags, raw.sides().centre(i)});
    std::fill(loose.centre.begin() + mesh.dim(), loose.centre.end(), 0);
    if (is_facet) loose.facet = key;
  }
  built.side_groups = named_groups(raw, reference.dim - 1, all_tags);
}

void renumber_vertices(BuiltMesh& built) {
  std::vector<int> renumbered(built.mesh.vertex_count(), -1);
  int next = 0;
  for (int& vertex : built.mesh.vertices) {
    if (renumbered[vertex] < 0) renumbered[vertex] = next++;
    vertex = renumbered[vertex];
  }
  for (LooseSide& side : built.loose_sides) {
    if (!side.facet) continue;
    std::vector<int> vertices;
    for (const int vertex : *side.facet) {
      if (vertex != EntityTable::absent) vertices.push_back(renumbered[vertex]);
    }
    side.facet = EntityTable::key(vertices);
  }
}

}  // namespace

BuiltMesh build_mesh(const RawMesh& raw) {
  const int dim = raw.dim();
  if (!raw.is_flat()) {
    throw NotFlat(fmt::format(
        "{}: its cells are {}-dimensional but do not lie {}. If they are only the domain's "
        "boundary, mesh the inside too and put it in a physical group.",
        raw.source, dim, dim == 1 ? "along the x axis" : "in a plane of constant z"));
  }
  BuiltMesh built{collect_cells(raw)};
  Mesh& mesh = built.mesh;
  for (Point& node : mesh.nodes) std::fill(node.begin() + dim, node.end(), 0);
  if (const std::optional<int> cell = find_invalid_cell(mesh)) {
    throw InvalidCell(
        fmt::format("{}: the cell at {} is flat or turned inside out. Mesh that place more finely.",
                    raw.source, format_point(mesh.corner(*cell, 0), dim)));
  }
  label_sides(raw, built);
  renumber_vertices(built);
  mesh = sorted_in_space(mesh);
  return built;
}

}  // namespace eigenbayes::detail
