#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/comm.hpp"
#include "mesh/reference_cell.hpp"

namespace eigenbayes::detail {

/// The physical groups of the cells, or of the boundary. An element may be in several groups or in
/// none, so it carries a label, which stands for one set of groups.
struct Groups {
  std::vector<int> tags;           ///< ascending
  std::vector<std::string> names;  ///< of each tag; empty if it has none
  std::vector<std::vector<int>> tags_of_label;
  std::string remark;  ///< for the user who names a group that is not there

  int label_count() const { return static_cast<int>(tags_of_label.size()); }
  bool contains(int label, int tag) const;
  /// The tags with this name, or else the one with this number.
  std::vector<int> find(const std::string& name_or_number) const;
  std::string name_of(int tag) const;
  /// "left (1), right (2)", for messages.
  std::string list() const;
};

/// A point of the domain, located in one of this rank's cells.
struct Site {
  int cell = 0;
  Point xi{};  ///< in the reference cell
  Point x{};
};

/// The label of a facet between two cells, unless a Dirichlet condition holds on it.
constexpr int interior_facet = -1;

/// Cells of one shape, straight or curved. This is the whole mesh where it is read or refined, and
/// one rank's cells inside a DistributedMesh.
struct Mesh {
  Shape shape = Shape::segment;
  int order = 1;  ///< of the curved cells' geometry
  /// The relative error in eigenvalues to expect from the curved boundary's approximation.
  double geometry_error = 0;

  std::vector<int> vertices;      ///< of each cell, numbered from 0 over the whole mesh
  std::vector<int> region;        ///< each cell's label in `regions`
  std::vector<int> facet_labels;  ///< each cell facet's label in `boundaries`, or interior_facet
  /// Each cell's geometry: its vertices if it is straight, else its equispaced lattice.
  std::vector<Point> nodes;
  std::vector<std::int64_t> node_start{0};
  Groups regions;
  Groups boundaries;

  const ReferenceCell& reference() const { return ReferenceCell::of(shape); }
  int dim() const { return reference().dim; }
  int cell_count() const { return static_cast<int>(region.size()); }
  int vertex_count() const;
  std::span<const int> cell_vertices(int cell) const;
  std::span<const int> cell_facets(int cell) const;
  std::span<const Point> cell_nodes(int cell) const {
    return {nodes.data() + node_start[cell], nodes.data() + node_start[cell + 1]};
  }
  bool is_curved(int cell) const {
    return node_start[cell + 1] - node_start[cell] > reference().vertex_count();
  }
  Point corner(int cell, int vertex) const;
  /// The longest edge's chord.
  double cell_size(int cell) const;

  /// Appends a cell. A lattice that turns out to be straight is stored as its vertices.
  void add_cell(std::span<const int> corners, std::span<const Point> geometry, int label,
                std::span<const int> facets);
  /// The same description without any cell.
  Mesh empty_copy() const;
};

/// Orders the cells by recursive coordinate bisection, so that every run of cells is compact in
/// space. Ranks, caches and the point locator all rely on it.
Mesh sorted_in_space(const Mesh& mesh);

/// Where each vertex lies, by its number.
std::vector<Point> vertex_positions(const Mesh& mesh);

/// From the root. Collective.
void broadcast(const Comm& comm, Mesh& mesh);

}  // namespace eigenbayes::detail
