#include "mesh/raw_mesh.hpp"

#include "core/error.hpp"
#include "mesh/lagrange.hpp"

namespace eigenbayes::detail {

int ElementList::number_of(const std::vector<int>& tags) {
  const auto [entry, fresh] = tag_set_numbers_.try_emplace(tags, std::ssize(tag_sets_));
  if (fresh) tag_sets_.push_back(tags);
  return entry->second;
}

void ElementList::add(const RawElement& element) {
  entries_.push_back({element.shape, element.order, element.entity, number_of(element.tags),
                      static_cast<int>(element.nodes.size()), corners_.size(), nodes_.size()});
  corners_.insert(corners_.end(), element.corners.begin(), element.corners.end());
  nodes_.insert(nodes_.end(), element.nodes.begin(), element.nodes.end());
}

void ElementList::regroup(const std::function<std::vector<int>(int entity)>& groups_of) {
  for (Entry& entry : entries_) entry.tag_set = number_of(groups_of(entry.entity));
}

void ElementList::drop_ungrouped() {
  std::erase_if(entries_, [&](const Entry& entry) { return tag_sets_[entry.tag_set].empty(); });
}

std::span<const int> ElementList::corners(int i) const {
  return std::span(corners_).subspan(entries_[i].first_corner,
                                     ReferenceCell::of(shape(i)).vertex_count());
}

std::span<const Point> ElementList::nodes(int i) const {
  return std::span(nodes_).subspan(entries_[i].first_node, entries_[i].node_count);
}

Point ElementList::centre(int i) const {
  const std::span<const Point> all = nodes(i);
  if (all.size() == 1) return all[0];
  const Lagrange& basis = Lagrange::equispaced(shape(i), order(i));
  Vector weights(all.size());
  basis.evaluate_products(basis.cell().centre(), weights, {});
  Point sum = all[0];
  for (std::size_t n = 1; n < all.size(); ++n) sum = sum + weights[n] * (all[n] - all[0]);
  return sum;
}

bool ElementList::has_groups() const {
  return std::ranges::any_of(entries_,
                             [&](const Entry& entry) { return !tag_sets_[entry.tag_set].empty(); });
}

std::map<int, std::vector<int>> ElementList::entity_groups() const {
  std::map<int, std::vector<int>> groups;
  for (int i = 0; i < size(); ++i) groups.try_emplace(entity(i), tags(i));
  return groups;
}

Box ElementList::bounds() const {
  Box box;
  for (int i = 0; i < size(); ++i) {
    for (const Point& node : nodes(i)) box.include(node);
  }
  return box;
}

int RawMesh::dim() const {
  for (int dim = 3; dim > 0; --dim) {
    if (elements[dim].size() > 0) return dim;
  }
  refuse("{}: the mesh has no cells. Generate the mesh before saving it.", source);
}

bool RawMesh::is_flat() const {
  constexpr double flat = 1e-9;  // allows for the digits that a file may have lost
  if (dim() == 3) return true;
  const Box box = cells().bounds();
  return std::max(box.extent()[dim()], box.extent()[2]) <= flat * box.diameter();
}

std::string entity_noun(int dim) { return std::array{"Point", "Curve", "Surface", "Volume"}[dim]; }

}  // namespace eigenbayes::detail
