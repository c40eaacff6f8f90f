#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "eigenbayes/errors.hpp"
#include "mesh/reference_cell.hpp"

namespace eigenbayes::detail {

/// An element as a file lists it.
struct RawElement {
  Shape shape;
  int order;
  std::vector<int> corners;  ///< any non-negative numbers, in the reference cell's order
  std::vector<Point> nodes;  ///< in lattice order
  std::vector<int> tags;     ///< physical groups
  int entity = 0;            ///< the curve, surface or volume of the geometry that it meshes
};

/// The elements of one dimension.
class ElementList {
 public:
  void add(const RawElement& element);
  /// Gives each element the groups of its entity.
  void regroup(const std::function<std::vector<int>(int entity)>& groups_of);
  /// Removes the elements that are in no group.
  void drop_ungrouped();

  int size() const { return static_cast<int>(entries_.size()); }
  Shape shape(int i) const { return entries_[i].shape; }
  int order(int i) const { return entries_[i].order; }
  int entity(int i) const { return entries_[i].entity; }
  const std::vector<int>& tags(int i) const { return tag_sets_[entries_[i].tag_set]; }
  std::span<const int> corners(int i) const;
  std::span<const Point> nodes(int i) const;
  /// The image of the reference cell's centre.
  Point centre(int i) const;

  bool has_groups() const;
  /// The groups of each entity that has elements.
  std::map<int, std::vector<int>> entity_groups() const;
  Box bounds() const;

 private:
  struct Entry {
    Shape shape;
    int order;
    int entity;
    int tag_set;
    int node_count;
    std::size_t first_corner;
    std::size_t first_node;
  };
  int number_of(const std::vector<int>& tags);

  std::vector<Entry> entries_;
  std::vector<int> corners_;
  std::vector<Point> nodes_;
  std::vector<std::vector<int>> tag_sets_;
  std::map<std::vector<int>, int> tag_set_numbers_;
};

/// What a mesh file holds: loose elements of every dimension, and its remarks on them.
struct RawMesh {
  std::string source;  ///< names it in messages
  std::array<ElementList, 4> elements;
  std::map<std::pair<int, int>, std::string> names;  ///< of groups, by dimension and tag
  std::array<std::set<int>, 4> entities;  ///< that the file declares, with elements or without
  std::set<int> partitions;               ///< that its elements belong to
  bool is_periodic = false;
  bool is_format_two = false;

  void add(const RawElement& element) {
    elements[ReferenceCell::of(element.shape).dim].add(element);
  }
  /// The highest that has elements. Refuses a file without any.
  int dim() const;
  ElementList& cells() { return elements[dim()]; }
  const ElementList& cells() const { return elements[dim()]; }
  ElementList& sides() { return elements[dim() - 1]; }
  const ElementList& sides() const { return elements[dim() - 1]; }
  /// Whether segments lie along x, and plane cells at a constant z.
  bool is_flat() const;
};

/// "Point", "Curve", "Surface" or "Volume", as Gmsh's language has it.
std::string entity_noun(int dim);

}  // namespace eigenbayes::detail
