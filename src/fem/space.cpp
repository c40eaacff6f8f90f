#include "fem/space.hpp"

#include <numeric>

#include "linalg/dense.hpp"
#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

/// Orders the nodes inside an edge or face in a way that all cells around it agree on: by their
/// weights on the entity's vertices, taken in the order of the vertices' global numbers.
void orient(const Lagrange& element, const Entity& entity, std::span<const int> vertices,
            std::vector<int>& nodes) {
  std::vector<int> corners = entity.vertices;
  std::sort(corners.begin(), corners.end(),
            [&](int a, int b) { return vertices[a] < vertices[b]; });
  std::vector<std::pair<std::array<int, 4>, int>> keyed;
  for (const int node : nodes) {
    const auto weights = element.cell().vertex_weights(element.lattice()[node], element.degree());
    auto& [key, position] = keyed.emplace_back();
    for (std::size_t i = 0; i < corners.size(); ++i) key[i] = weights[corners[i]];
    position = node;
  }
  std::sort(keyed.begin(), keyed.end());
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = keyed[i].second;
}

}  // namespace

Space::Space(const DistributedMesh& mesh, int degree)
    : mesh_(mesh), element_(Lagrange::lobatto(mesh.local().shape, degree)) {
  const ReferenceCell& reference = element_.cell();
  std::vector<std::vector<int>> nodes_of_entity(reference.entity_count());
  facet_nodes_.resize(reference.facet_count());
  for (int n = 0; n < element_.size(); ++n) {
    const int entity = reference.entity_of(element_.lattice()[n], degree);
    nodes_of_entity[entity].push_back(n);
    for (int f = 0; f < reference.facet_count(); ++f) {
      const bool on_facet = (reference.entities[entity].mask & ~reference.facets[f].mask) == 0;
      if (on_facet) facet_nodes_[f].push_back(n);
    }
  }

  const std::vector<int> first_node = number_nodes(nodes_of_entity);
  cell_nodes_.resize(std::size_t(mesh.local().cell_count()) * element_.size());
  for (int cell = 0; cell < mesh.local().cell_count(); ++cell) {
    for (int e = 0; e < reference.entity_count(); ++e) {
      std::vector<int>& nodes = nodes_of_entity[e];
      if (nodes.size() > 1 && reference.entities[e].dim < reference.dim) {
        orient(element_, reference.entities[e], mesh.local().cell_vertices(cell), nodes);
      }
      int next = first_node[mesh.cell_entities(cell)[e]];
      for (const int n : nodes) cell_nodes_[std::size_t(cell) * element_.size() + n] = next++;
    }
  }
}

/// Sets the layout, and returns the first local node of each entity.
std::vector<int> Space::number_nodes(const std::vector<std::vector<int>>& nodes_of_entity) {
  const Layout& entities = mesh_.entities();
  std::vector<int> first_node(entities.local() + 1);
  for (int cell = 0; cell < mesh_.local().cell_count(); ++cell) {
    for (std::size_t e = 0; e < nodes_of_entity.size(); ++e) {
      first_node[mesh_.cell_entities(cell)[e] + 1] = static_cast<int>(nodes_of_entity[e].size());
    }
  }
  std::partial_sum(first_node.begin(), first_node.end(), first_node.begin());
  const int owned = first_node[entities.owned()];

  const auto offset = static_cast<double>(comm().offset(owned));
  Vector first_global(entities.local());
  for (int e = 0; e < entities.owned(); ++e) first_global[e] = offset + first_node[e];
  entities.update_ghosts(as_writable_column(first_global));
  std::vector<std::int64_t> ghosts;
  for (int e = entities.owned(); e < entities.local(); ++e) {
    for (int n = 0; n < first_node[e + 1] - first_node[e]; ++n) {
      ghosts.push_back(static_cast<std::int64_t>(first_global[e]) + n);
    }
  }
  layout_.emplace(comm(), owned, std::move(ghosts));
  return first_node;
}

const Pattern& Space::pattern() const {
  if (pattern_) return *pattern_;
  Pattern cells_at;
  cells_at.row_start.assign(size() + 1, 0);
  for (const int node : cell_nodes_) ++cells_at.row_start[node + 1];
  std::partial_sum(cells_at.row_start.begin(), cells_at.row_start.end(),
                   cells_at.row_start.begin());
  cells_at.columns.resize(cell_nodes_.size());
  std::vector<std::int64_t> next = cells_at.row_start;
  for (int cell = 0; cell < mesh_.local().cell_count(); ++cell) {
    for (const int node : cell_nodes(cell)) cells_at.columns[next[node]++] = cell;
  }

  // Each walk has a stamp of its own, so these marks are never cleared: counting takes those from 0
  // up, and filling those from -2 down.
  std::vector<int> seen_by(size(), -1);
  const auto for_each_neighbour = [&](int row, int stamp, const auto& visit) {
    for (const int cell : cells_at.row(row)) {
      for (const int node : cell_nodes(cell)) {
        if (std::exchange(seen_by[node], stamp) != stamp) visit(node);
      }
    }
  };
  Pattern& pattern = pattern_.emplace();
  for (int row = 0; row < size(); ++row) {
    std::int64_t end = pattern.entries();
    for_each_neighbour(row, row, [&](int /*node*/) { ++end; });
    pattern.row_start.push_back(end);
  }
  // The pattern is symmetric, so filling it by columns leaves every row sorted.
  pattern.columns.resize(pattern.entries());
  next = pattern.row_start;
  for (int column = 0; column < size(); ++column) {
    for_each_neighbour(column, -2 - column,
                       [&](int row) { pattern.columns[next[row]++] = column; });
  }
  pattern.find_twins();
  return pattern;
}

std::vector<Site> Space::owned_sites() const {
  std::vector<Site> sites(layout_->owned());
  TabulatedMap map(mesh_.local(), element_.nodes());
  for (int cell = mesh_.local().cell_count() - 1; cell >= 0; --cell) {
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (int n = 0; n < element_.size(); ++n) {
      const int node = cell_nodes(cell)[n];
      if (node < layout_->owned()) sites[node] = {cell, element_.nodes()[n], mapped[n].x};
    }
  }
  return sites;
}

SparseRows Space::evaluation(std::span<const Site> sites) const {
  constexpr std::size_t batch = 256;  // keeps the table of values in the cache
  constexpr double rounding = 1e-15;  // of a basis function that vanishes at the site
  SparseRows rows;
  rows.values.reserve(sites.size() * element_.size());
  rows.pattern.columns.reserve(sites.size() * element_.size());
  std::vector<Point> points;
  for (std::size_t first = 0; first < sites.size(); first += batch) {
    const std::span<const Site> part = sites.subspan(first, std::min(batch, sites.size() - first));
    points.clear();
    for (const Site& site : part) points.push_back(site.xi);
    const Matrix values = element_.values_at(points);
    for (int q = 0; q < values.rows(); ++q) {
      const std::span<const int> nodes = cell_nodes(part[q].cell);
      for (int n = 0; n < element_.size(); ++n) {
        if (std::abs(values(q, n)) > rounding) rows.add(nodes[n], values(q, n));
      }
      rows.end_row();
    }
  }
  return rows;
}

Matrix Space::values_at(std::span<const Site> sites, ConstView block) const {
  constexpr std::size_t batch = 4096;  // bounds the memory of the forms
  Matrix values(static_cast<int>(sites.size()), block.cols);
  for (std::size_t first = 0; first < sites.size(); first += batch) {
    const SparseRows forms =
        evaluation(sites.subspan(first, std::min(batch, sites.size() - first)));
    forms.apply(block, values.view().row_range(static_cast<int>(first), forms.rows()));
  }
  return values;
}

Coefficient Space::as_coefficient(std::span<const double> function) const {
  // In the equispaced basis a value costs no change of basis.
  const Lagrange& plain = Lagrange::equispaced(mesh_.local().shape, degree());
  const Matrix weights = element_.values_at(plain.nodes());
  auto by_cell = std::make_shared<Matrix>(mesh_.local().cell_count(), plain.size());
  auto ranges = std::make_shared<std::vector<Interval>>();
  Vector nodal(plain.size());
  for (int cell = 0; cell < by_cell->rows(); ++cell) {
    gather(cell, as_column(function), as_writable_column(nodal));
    // About the middle of the cell's values, a large offset costs no digits.
    const auto [least, most] = std::ranges::minmax(nodal);
    // Between its nodes, a polynomial that the mesh resolves strays by less than their spread.
    const Interval& range = ranges->emplace_back(Interval{2 * least - most, 2 * most - least});
    for (double& value : nodal) value -= range.middle();
    multiply(weights, Op::plain, nodal, by_cell->row(cell));
  }
  return {.at =
              [&plain, by_cell, ranges, basis = nodal](const Site& site) mutable {
                plain.evaluate_products(site.xi, basis, {});
                return (*ranges)[site.cell].middle() + dot(basis, by_cell->row(site.cell));
              },
          .bounds =
              [ranges](const CellPart& part) { return Enclosure::smooth((*ranges)[part.cell()]); }};
}

void Space::gather(int cell, ConstView block, View into) const {
  const std::span<const int> nodes = cell_nodes(cell);
  for (int n = 0; n < element_.size(); ++n) {
    std::copy_n(&block(nodes[n], 0), block.cols, &into(n, 0));
  }
}

Matrix Space::interpolate(const Space& from, ConstView block) const {
  const Matrix weights = from.element().values_at(element_.nodes());
  Matrix result(size(), block.cols);
  Matrix source(from.element().size(), block.cols);
  Matrix target(element_.size(), block.cols);
  for (int cell = 0; cell < mesh_.local().cell_count(); ++cell) {
    from.gather(cell, block, source);
    multiply(weights, Op::plain, source, Op::plain, target);
    for (int n = 0; n < element_.size(); ++n) {
      std::copy_n(&target(n, 0), block.cols, &result(cell_nodes(cell)[n], 0));
    }
  }
  return result;
}

}  // namespace eigenbayes::detail
