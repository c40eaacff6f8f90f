#include "mesh/mesh_builder.hpp"

#include <set>

#include "core/error.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/entity_table.hpp"
#include "mesh/refinement.hpp"

namespace eigenbayes::detail {

/// Gathers the groups of each distinct element, and hands out labels for them.
class MeshBuilder::Labeller {
 public:
  Labeller(const MeshBuilder& builder, int dim) : builder_(builder), dim_(dim) {
    const ElementList& list = builder.elements_[dim];
    for (int i = 0; i < list.size(); ++i) {
      const int number = table_.insert(EntityTable::key(list.corners_of(i)));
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
    const std::vector<int>& sets = builder_.elements_[dim_].tag_sets;
    std::vector<int> all = builder_.tag_sets_[sets[first_listing[element]]];
    const auto [first, last] = more_listings_.equal_range(element);
    for (auto listing = first; listing != last; ++listing) {
      const std::vector<int>& more = builder_.tag_sets_[sets[listing->second]];
      all.insert(all.end(), more.begin(), more.end());
    }
    std::sort(all.begin(), all.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

  int label(int element) {
    return labels_.try_emplace(tags(element), std::ssize(labels_)).first->second;
  }

  /// The groups of the labels handed out so far.
  Groups groups() const {
    Groups groups;
    groups.tags_of_label.resize(labels_.size());
    std::set<int> used;
    for (const auto& [members, number] : labels_) {
      groups.tags_of_label[number] = members;
      used.insert(members.begin(), members.end());
    }
    for (const int tag : used) {
      const auto name = builder_.names_.find({dim_, tag});
      groups.tags.push_back(tag);
      groups.names.push_back(name == builder_.names_.end() ? "" : name->second);
    }
    return groups;
  }

 private:
  const MeshBuilder& builder_;
  int dim_;
  EntityTable table_;
  std::multimap<int, int> more_listings_;
  std::map<std::vector<int>, int> labels_;
};

void MeshBuilder::add(const RawElement& element) {
  ElementList& list = elements_[ReferenceCell::of(element.shape).dim];
  const auto [entry, fresh] = tag_set_numbers_.try_emplace(element.tags, std::ssize(tag_sets_));
  if (fresh) tag_sets_.push_back(element.tags);
  list.shapes.push_back(element.shape);
  list.orders.push_back(element.order);
  list.tag_sets.push_back(entry->second);
  list.corners.insert(list.corners.end(), element.corners.begin(), element.corners.end());
  list.corner_start.push_back(list.corners.size());
  list.nodes.insert(list.nodes.end(), element.nodes.begin(), element.nodes.end());
  list.node_start.push_back(list.nodes.size());
}

Mesh MeshBuilder::collect_cells(int dim, bool tagged_cells_only) const {
  const ElementList& list = elements_[dim];
  Labeller cells(*this, dim);
  const auto is_tagged = [&](int set) { return !tag_sets_[set].empty(); };
  const bool drop_untagged =
      tagged_cells_only && std::any_of(list.tag_sets.begin(), list.tag_sets.end(), is_tagged);
  std::map<Shape, Mesh> parts;
  for (int element = 0; element < std::ssize(cells.first_listing); ++element) {
    if (drop_untagged && cells.tags(element).empty()) continue;
    const int i = cells.first_listing[element];
    if (list.orders[i] != list.orders[0]) {
      refuse("{}: the cells differ in their order. Save the mesh with one element order.", source_);
    }
    Mesh& part = parts[list.shapes[i]];
    part.shape = list.shapes[i];
    part.order = list.orders[i];
    const std::array<int, 6> unknown_yet{};
    part.add_cell(list.corners_of(i), list.nodes_of(i), cells.label(element),
                  std::span(unknown_yet).first(part.reference().facet_count()));
  }
  if (parts.size() > 1 && dim == 3) {
    refuse("{}: the mesh mixes tetrahedra and hexahedra. Mesh it with one kind.", source_);
  }
  Mesh mesh = std::move(parts.rbegin()->second);
  if (parts.size() > 1) {  // Gmsh's recombination often leaves a few triangles.
    mesh = split_into_simplices(mesh);
    append_cells(parts.begin()->second, mesh);
  }
  mesh.regions = cells.groups();
  return mesh;
}

void MeshBuilder::label_boundary(Mesh& mesh) const {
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
               source_, format_point(mesh.corner(cell, facet.vertices[0]), 3));
      }
    }
  }
  Labeller tagged(*this, reference.dim - 1);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int f = 0; f < reference.facet_count(); ++f) {
      int& label = mesh.facet_labels[std::size_t(cell) * reference.facet_count() + f];
      label = cells_at[label] == 2 ? interior_facet
                                   : tagged.label(tagged.find(EntityTable::key(
                                         mesh.cell_vertices(cell), reference.facets[f])));
    }
  }
  mesh.boundaries = tagged.groups();
}

void MeshBuilder::flatten(Mesh& mesh) const {
  Box bounds;
  for (const Point& node : mesh.nodes) bounds.include(node);
  constexpr double flat = 1e-9;  // allows for the digits that a file may have lost
  for (int k = mesh.dim(); k < 3; ++k) {
    if (bounds.extent()[k] > flat * bounds.diameter()) {
      refuse(
          "{}: its cells are {}-dimensional but do not lie {}. If they are only the domain's "
          "boundary, mesh the inside too and put it in a physical group.",
          source_, mesh.dim(), mesh.dim() == 1 ? "along the x axis" : "in a plane of constant z");
    }
    for (Point& node : mesh.nodes) node[k] = 0;
  }
}

Mesh MeshBuilder::finish(bool tagged_cells_only) const {
  int dim = 3;
  while (dim > 0 && elements_[dim].size() == 0) --dim;
  if (dim == 0) refuse("{}: the mesh has no cells. Generate the mesh before saving it.", source_);
  Mesh mesh = collect_cells(dim, tagged_cells_only);
  flatten(mesh);
  if (const std::optional<int> cell = find_invalid_cell(mesh)) {
    throw InvalidCell(
        fmt::format("{}: the cell at {} is flat or turned inside out. Mesh that place more finely.",
                    source_, format_point(mesh.corner(*cell, 0), dim)));
  }
  label_boundary(mesh);
  std::vector<int> renumbered(mesh.vertex_count(), -1);
  int next = 0;
  for (int& vertex : mesh.vertices) {
    if (renumbered[vertex] < 0) renumbered[vertex] = next++;
    vertex = renumbered[vertex];
  }
  return sorted_in_space(mesh);
}

std::optional<Point> find_unjoined_vertex(const Mesh& mesh) {
  Box bounds;
  for (const Point& node : mesh.nodes) bounds.include(node);
  // Points that snap to one place of a fine grid coincide. The spacing is as in sorted_in_space().
  const double spacing = 1.234567e-9 * bounds.diameter();
  std::map<std::array<double, 3>, int> seen;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int f = 0; f < mesh.reference().facet_count(); ++f) {
      if (mesh.cell_facets(cell)[f] == interior_facet) continue;
      for (const int v : mesh.reference().facets[f].vertices) {
        Point snapped = mesh.corner(cell, v) - bounds.lower;
        for (double& coordinate : snapped) coordinate = std::round(coordinate / spacing);
        const int vertex = mesh.cell_vertices(cell)[v];
        if (seen.try_emplace(snapped, vertex).first->second != vertex) return mesh.corner(cell, v);
      }
    }
  }
  return std::nullopt;
}

}  // namespace eigenbayes::detail
