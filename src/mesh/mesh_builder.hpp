#pragma once

#include <map>
#include <string>
#include <utility>

#include "eigenbayes/errors.hpp"
#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

/// An element as a file or a generator lists it.
struct RawElement {
  Shape shape;
  int order;
  std::vector<int> corners;  ///< any non-negative numbers, in the reference cell's order
  std::vector<Point> nodes;  ///< in lattice order; only cells need them
  std::vector<int> tags;     ///< physical groups
};

struct InvalidCell : InputError {
  using InputError::InputError;
};

/// Turns loose cells and tagged facets into a Mesh: it finds the boundary, merges an element that
/// is listed once for each of its groups, and leaves out nodes that no cell uses.
class MeshBuilder {
 public:
  /// `source` names the mesh in messages.
  explicit MeshBuilder(std::string source) : source_(std::move(source)) {}

  void add(const RawElement& element);
  void name_group(int dim, int tag, std::string name) { names_[{dim, tag}] = std::move(name); }
  /// With `tagged_cells_only`, cells in no group are dropped if any cell is in one.
  Mesh finish(bool tagged_cells_only = false) const;

 private:
  /// The elements of one dimension.
  struct ElementList {
    std::vector<Shape> shapes;
    std::vector<int> orders;
    std::vector<int> tag_sets;
    std::vector<int> corners;
    std::vector<std::size_t> corner_start{0};
    std::vector<Point> nodes;
    std::vector<std::size_t> node_start{0};

    int size() const { return static_cast<int>(shapes.size()); }
    std::span<const int> corners_of(int i) const {
      return {corners.data() + corner_start[i], corners.data() + corner_start[i + 1]};
    }
    std::span<const Point> nodes_of(int i) const {
      return {nodes.data() + node_start[i], nodes.data() + node_start[i + 1]};
    }
  };
  class Labeller;

  Mesh collect_cells(int dim, bool tagged_cells_only) const;
  void label_boundary(Mesh& mesh) const;
  void flatten(Mesh& mesh) const;

  std::string source_;
  std::array<ElementList, 4> elements_;
  std::vector<std::vector<int>> tag_sets_;
  std::map<std::vector<int>, int> tag_set_numbers_;
  std::map<std::pair<int, int>, std::string> names_;
};

/// A point where two parts of the mesh touch without sharing their vertices, if there is one.
std::optional<Point> find_unjoined_vertex(const Mesh& mesh);

}  // namespace eigenbayes::detail
