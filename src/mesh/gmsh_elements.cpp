#include "mesh/gmsh_elements.hpp"

#include <fmt/core.h>

#include <map>

namespace eigenbayes::detail {
namespace {

/// Gmsh's numbering of a shape's vertices, edges and faces.
struct Topology {
  std::vector<LatticeIndex> vertices;
  std::vector<std::array<int, 2>> edges;
  /// For each face, its first vertex and that vertex's two neighbours.
  std::vector<std::array<int, 3>> faces;
  std::vector<int> types;  ///< the element type of each order, from 1
};

const std::map<Shape, Topology>& topologies() {
  static const std::map<Shape, Topology> all{
      {Shape::point, {{{0, 0, 0}}, {}, {}, {15}}},
      {Shape::segment, {{{0, 0, 0}, {1, 0, 0}}, {{0, 1}}, {}, {1, 8, 26, 27, 28, 62, 63, 64}}},
      {Shape::triangle,
       {{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}},
        {{0, 1}, {1, 2}, {2, 0}},
        {},
        {2, 9, 21, 23, 25, 42, 43, 44}}},
      {Shape::quadrilateral,
       {{{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}},
        {{0, 1}, {1, 2}, {2, 3}, {3, 0}},
        {},
        {3, 10, 36, 37, 38, 47, 48, 49}}},
      {Shape::tetrahedron,
       {{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
        {{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1}},
        {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {3, 1, 2}},
        {4, 11, 29, 30, 31, 71}}},
      {Shape::hexahedron,
       {{{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}},
        {{0, 1},
         {0, 3},
         {0, 4},
         {1, 2},
         {1, 5},
         {2, 3},
         {2, 6},
         {3, 7},
         {4, 5},
         {4, 7},
         {5, 6},
         {6, 7}},
        {{0, 3, 1}, {0, 1, 4}, {0, 4, 3}, {1, 2, 5}, {2, 3, 6}, {4, 5, 7}},
        {5, 12, 92, 93, 94, 95}}}};
  return all;
}

std::vector<LatticeIndex> gmsh_order(const ReferenceCell& cell, int order);

/// The nodes strictly inside a cell are ordered like a smaller cell of the same shape.
std::vector<LatticeIndex> inner_nodes(const ReferenceCell& cell, int order) {
  std::vector<LatticeIndex> nodes = gmsh_order(cell, order - (cell.is_simplex ? cell.dim + 1 : 2));
  for (LatticeIndex& node : nodes) {
    for (int k = 0; k < cell.dim; ++k) ++node[k];
  }
  return nodes;
}

/// Gmsh lists the vertices, then the nodes of each edge, of each face, and of the inside.
std::vector<LatticeIndex> gmsh_order(const ReferenceCell& cell, int order) {
  if (order <= 0) return std::vector<LatticeIndex>(order == 0 ? 1 : 0);
  const Topology& topology = topologies().at(cell.shape);
  std::vector<LatticeIndex> nodes;
  const auto add = [&](int origin, int first, int i, int second, int j) {
    LatticeIndex& node = nodes.emplace_back();
    const auto& v = topology.vertices;
    for (int k = 0; k < 3; ++k) {
      node[k] = (order - i - j) * v[origin][k] + i * v[first][k] + j * v[second][k];
    }
  };
  for (int v = 0; v < cell.vertex_count(); ++v) add(v, v, 0, v, 0);
  for (const auto [from, to] : topology.edges) {
    for (int i = 1; i < order; ++i) add(from, to, i, to, 0);
  }
  for (const auto [origin, first, second] : topology.faces) {
    for (const LatticeIndex& node : inner_nodes(cell.facet_cell(), order)) {
      add(origin, first, node[0], second, node[1]);
    }
  }
  if (cell.dim > 1) {
    for (const LatticeIndex& node : inner_nodes(cell, order)) nodes.push_back(node);
  }
  return nodes;
}

int position_of(const std::vector<LatticeIndex>& list, const LatticeIndex& index) {
  return static_cast<int>(std::find(list.begin(), list.end(), index) - list.begin());
}

}  // namespace

const GmshElement* GmshElement::find(int type) {
  static const std::map<int, GmshElement> known = [] {
    std::map<int, GmshElement> elements{{16, GmshElement(Shape::quadrilateral, 2, false)},
                                        {17, GmshElement(Shape::hexahedron, 2, false)}};
    for (const auto& [shape, topology] : topologies()) {
      for (int order = 1; order <= std::ssize(topology.types); ++order) {
        elements.emplace(topology.types[order - 1], GmshElement(shape, order, true));
      }
    }
    return elements;
  }();
  const auto found = known.find(type);
  return found == known.end() ? nullptr : &found->second;
}

GmshElement::GmshElement(Shape shape, int order, bool complete)
    : shape_(shape), order_(order), lattice_(ReferenceCell::of(shape).lattice(order)) {
  const ReferenceCell& cell = ReferenceCell::of(shape);
  const Topology& topology = topologies().at(shape);
  for (const LatticeIndex& node : gmsh_order(cell, order)) {
    place_.push_back(position_of(lattice_, node));
  }
  if (!complete) place_.resize(topology.vertices.size() + topology.edges.size());
  for (const LatticeIndex& vertex : cell.lattice(1)) {
    corners_.push_back(position_of(topology.vertices, vertex));
  }
}

void GmshElement::convert(std::span<const int> nodes, std::span<const Point> positions,
                          RawElement& element) const {
  element.shape = shape_;
  element.order = order_;
  element.corners.clear();
  for (const int corner : corners_) element.corners.push_back(nodes[corner]);
  element.nodes.resize(lattice_.size());
  for (int n = 0; n < node_count(); ++n) element.nodes[place_[n]] = positions[nodes[n]];
  if (place_.size() < lattice_.size()) complete_serendipity(element.nodes);
}

// The 8-node quadrilateral and 20-node hexahedron lack the centres of their faces and inside. Their
// own shape functions put the centre of an m-cube at m (mean of edge nodes) - (m - 1) (mean of
// vertices).
void GmshElement::complete_serendipity(std::vector<Point>& nodes) const {
  const auto middles = [](const LatticeIndex& index) {
    return static_cast<int>(std::count(index.begin(), index.end(), 1));
  };
  for (std::size_t centre = 0; centre < lattice_.size(); ++centre) {
    const int m = middles(lattice_[centre]);
    if (m < 2) continue;
    nodes[centre] = {};
    for (std::size_t n = 0; n < lattice_.size(); ++n) {
      bool belongs = middles(lattice_[n]) < 2;
      for (int k = 0; k < 3; ++k) {
        belongs = belongs && (lattice_[centre][k] == 1 || lattice_[centre][k] == lattice_[n][k]);
      }
      const double weight = (middles(lattice_[n]) == 1 ? 2.0 : 1.0 - m) / (1 << m);
      if (belongs) nodes[centre] = nodes[centre] + weight * nodes[n];
    }
  }
}

std::string why_unsupported(int type) {
  const auto within = [type](int first, int last) { return type >= first && type <= last; };
  if (type == 6 || type == 13 || type == 18 || within(90, 91) || within(106, 117)) {
    return std::string(prism_refusal);
  }
  if (type == 7 || type == 14 || type == 19 || within(118, 131)) {
    return "the mesh has pyramids, which are not supported. They join tetrahedra to "
           "quadrilaterals: "
           "leave out Recombine and Mesh.RecombineAll to get tetrahedra alone.";
  }
  return fmt::format(
      "element type {} is not supported. Mesh with segments, triangles, quadrilaterals, tetrahedra "
      "or hexahedra, with Mesh.SecondOrderIncomplete = 0 and Mesh.ElementOrder at most 6.",
      type);
}

}  // namespace eigenbayes::detail
