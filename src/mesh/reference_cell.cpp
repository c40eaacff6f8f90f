#include "mesh/reference_cell.hpp"

#include <bit>
#include <map>
#include <numeric>
#include <set>

namespace eigenbayes::detail {
namespace {

unsigned support(const std::array<int, 8>& weights) {
  unsigned mask = 0;
  for (unsigned v = 0; v < weights.size(); ++v) mask |= weights[v] > 0 ? 1U << v : 0;
  return mask;
}

}  // namespace

const ReferenceCell& ReferenceCell::of(Shape shape) {
  static const std::array<ReferenceCell, 6> cells{
      ReferenceCell(Shape::point, 0, true),       ReferenceCell(Shape::segment, 1, true),
      ReferenceCell(Shape::triangle, 2, true),    ReferenceCell(Shape::quadrilateral, 2, false),
      ReferenceCell(Shape::tetrahedron, 3, true), ReferenceCell(Shape::hexahedron, 3, false)};
  return cells[static_cast<int>(shape)];
}

const ReferenceCell& ReferenceCell::simplex(int dim) {
  return of(std::array{Shape::point, Shape::segment, Shape::triangle, Shape::tetrahedron}[dim]);
}

const ReferenceCell& ReferenceCell::cube(int dim) {
  return of(std::array{Shape::point, Shape::segment, Shape::quadrilateral, Shape::hexahedron}[dim]);
}

ReferenceCell::ReferenceCell(Shape kind, int dimension, bool simplicial)
    : shape(kind), dim(dimension), is_simplex(simplicial) {
  for (const LatticeIndex& index : lattice(1)) vertices.push_back(lattice_point(index, 1));
  // The lattice of order 4 has a point inside every entity.
  std::set<std::pair<int, unsigned>> found;
  for (const LatticeIndex& index : lattice(4)) {
    const unsigned mask = support(vertex_weights(index, 4));
    const auto count = static_cast<unsigned>(std::popcount(mask));
    found.emplace(is_simplex ? static_cast<int>(count) - 1 : std::countr_zero(count), mask);
  }
  for (const auto& [entity_dim, mask] : found) {
    Entity entity{mask, entity_dim, {}};
    for (int v = 0; v < vertex_count(); ++v) {
      if ((mask >> v & 1U) != 0) entity.vertices.push_back(v);
    }
    entities.push_back(entity);
    if (entity_dim == dim - 1) facets.push_back(entity);
  }
}

Point ReferenceCell::centre() const {
  return (1.0 / vertex_count()) * std::accumulate(vertices.begin(), vertices.end(), Point{});
}

double ReferenceCell::measure() const { return is_simplex ? 1 / std::tgamma(dim + 1.0) : 1; }

double ReferenceCell::excess(const Point& xi) const {
  double worst = is_simplex ? xi[0] + xi[1] + xi[2] - 1 : -1;
  for (int k = 0; k < dim; ++k) worst = std::max({worst, -xi[k], xi[k] - 1});
  return worst;
}

std::vector<LatticeIndex> ReferenceCell::lattice(int order) const {
  std::vector<LatticeIndex> indices;
  for (int k = 0; k <= (dim > 2 ? order : 0); ++k) {
    for (int j = 0; j <= (dim > 1 ? order : 0); ++j) {
      for (int i = 0; i <= (dim > 0 ? order : 0); ++i) {
        if (!is_simplex || i + j + k <= order) indices.push_back({i, j, k});
      }
    }
  }
  return indices;
}

std::array<int, 8> ReferenceCell::vertex_weights(const LatticeIndex& index, int order) const {
  if (is_simplex) return {order - index[0] - index[1] - index[2], index[0], index[1], index[2]};
  std::array<int, 8> weights{};
  for (int v = 0; v < 1 << dim; ++v) {
    weights[v] = 1;
    for (int k = 0; k < dim; ++k) weights[v] *= (v >> k & 1) != 0 ? index[k] : order - index[k];
  }
  return weights;
}

int ReferenceCell::entity_of(const LatticeIndex& index, int order) const {
  const unsigned mask = support(vertex_weights(index, order));
  const auto matches = [mask](const Entity& entity) { return entity.mask == mask; };
  return static_cast<int>(std::find_if(entities.begin(), entities.end(), matches) -
                          entities.begin());
}

std::vector<int> ReferenceCell::subcells(int order) const {
  std::map<LatticeIndex, int> number;
  for (const LatticeIndex& index : lattice(order)) number.emplace(index, std::ssize(number));
  std::vector<int> cells;
  const auto add_if_inside = [&](const std::vector<LatticeIndex>& corners) {
    const auto inside = [&](const LatticeIndex& corner) { return number.contains(corner); };
    if (!std::all_of(corners.begin(), corners.end(), inside)) return;
    for (const LatticeIndex& corner : corners) cells.push_back(number[corner]);
  };
  for (const LatticeIndex& origin : cube(dim).lattice(order - 1)) {
    if (!is_simplex) {
      std::vector<LatticeIndex> corners = lattice(1);
      for (LatticeIndex& corner : corners) {
        for (int k = 0; k < dim; ++k) corner[k] += origin[k];
      }
      add_if_inside(corners);
      continue;
    }
    // Freudenthal: in the coordinates (i + j + k, j + k, k) the simplex is a union of the paths
    // that cross a unit cube one axis at a time.
    const auto uncumulated = [](const LatticeIndex& c) {
      return LatticeIndex{c[0] - c[1], c[1] - c[2], c[2]};
    };
    std::array<int, 3> axes{0, 1, 2};
    do {
      LatticeIndex at = origin;
      std::vector<LatticeIndex> corners{uncumulated(at)};
      for (int k = 0; k < dim; ++k) {
        ++at[axes[k]];
        corners.push_back(uncumulated(at));
      }
      add_if_inside(corners);
    } while (std::next_permutation(axes.begin(), axes.begin() + dim));
  }
  return cells;
}

}  // namespace eigenbayes::detail
