#include "mesh/distributed_mesh.hpp"

#include <numeric>

#include "mesh/cell_map.hpp"
#include "mesh/entity_table.hpp"
#include "mesh/plex.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

std::vector<int> number_entities(const Mesh& mesh) {
  const ReferenceCell& reference = mesh.reference();
  // One table for each dimension, since a hexahedron and its face can share their lowest vertices.
  std::array<EntityTable, 3> tables;
  std::array<std::vector<int>, 3> numbers;
  std::vector<int> result;
  result.reserve(std::size_t(mesh.cell_count()) * reference.entity_count());
  int next = 0;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const Entity& entity : reference.entities) {
      if (entity.dim == reference.dim) {
        result.push_back(next++);
        continue;
      }
      const int at = tables[entity.dim].insert(EntityTable::key(mesh.cell_vertices(cell), entity));
      if (at == std::ssize(numbers[entity.dim])) numbers[entity.dim].push_back(next++);
      result.push_back(numbers[entity.dim][at]);
    }
  }
  return result;
}

/// Each cell as one list of numbers: region, vertices, facet labels, entities, then coordinates.
CellRecords pack_cells(const Mesh& mesh) {
  const std::vector<int> entities = number_entities(mesh);
  const std::size_t per_cell = mesh.reference().entity_count();
  CellRecords records;
  const auto append = [&](const auto& numbers) {
    records.values.insert(records.values.end(), numbers.begin(), numbers.end());
  };
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    records.values.push_back(mesh.region[cell]);
    append(mesh.cell_vertices(cell));
    append(mesh.cell_facets(cell));
    append(std::span(&entities[cell * per_cell], per_cell));
    for (const Point& node : mesh.cell_nodes(cell)) append(node);
    records.start.push_back(std::ssize(records.values));
  }
  return records;
}

void unpack_cells(const CellRecords& records, Mesh& mesh, std::vector<int>& entities) {
  const ReferenceCell& reference = mesh.reference();
  const double* next = records.values.data();
  const auto take = [&](std::vector<int>& into, int count) {
    for (int i = 0; i < count; ++i) into.push_back(static_cast<int>(*next++));
  };
  for (std::size_t cell = 1; cell < records.start.size(); ++cell) {
    take(mesh.region, 1);
    take(mesh.vertices, reference.vertex_count());
    take(mesh.facet_labels, reference.facet_count());
    take(entities, reference.entity_count());
    for (; next < records.values.data() + records.start[cell]; next += 3) {
      mesh.nodes.push_back({next[0], next[1], next[2]});
    }
    mesh.node_start.push_back(std::ssize(mesh.nodes));
  }
}

}  // namespace

DistributedMesh::DistributedMesh(const Comm& space, const Mesh& whole) {
  if (space.size() == 1) {
    local_ = whole;
    cell_entities_ = number_entities(whole);
  } else {
    local_ = whole.empty_copy();
    broadcast(space, local_);
    const Mesh& source = space.is_root() ? whole : local_;
    const CellRecords mine = distribute_cells(space, dim(), local_.reference().vertex_count(),
                                              source.vertices, pack_cells(source));
    unpack_cells(mine, local_, cell_entities_);
  }
  first_cell_ = space.offset(local_.cell_count());
  total_cells_ = space.sum(std::int64_t{local_.cell_count()});
  localise_entities(space);
  take_measures();
}

void DistributedMesh::localise_entities(const Comm& space) {
  // With numbering by first appearance, a rank owns what exceeds all numbers on the ranks before.
  int end = 0;
  for (const int entity : cell_entities_) end = std::max(end, entity + 1);
  const std::vector<int> ends = space.all_gather<int>({&end, 1});
  const int first = std::accumulate(ends.begin(), ends.begin() + space.rank(), 0,
                                    [](int a, int b) { return std::max(a, b); });
  const int owned = std::max(end - first, 0);

  std::vector<std::int64_t> ghosts;
  std::copy_if(cell_entities_.begin(), cell_entities_.end(), std::back_inserter(ghosts),
               [first](int entity) { return entity < first; });
  std::sort(ghosts.begin(), ghosts.end());
  ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());
  for (int& entity : cell_entities_) {
    const auto ghost = std::lower_bound(ghosts.begin(), ghosts.end(), entity) - ghosts.begin();
    entity = entity >= first ? entity - first : owned + static_cast<int>(ghost);
  }
  entities_.emplace(space, owned, std::move(ghosts));
}

void DistributedMesh::take_measures() {
  for (const Point& node : local_.nodes) bounds_.include(node);
  for (int k = 0; k < 3; ++k) {
    bounds_.lower[k] = comm().min(bounds_.lower[k]);
    bounds_.upper[k] = comm().max(bounds_.upper[k]);
  }
  cell_measures_ = detail::cell_measures(local_);
  measure_ = comm().sum(std::accumulate(cell_measures_.begin(), cell_measures_.end(), 0.0));
  curved_ = comm().any(local_.nodes.size() > local_.vertices.size());
}

Vector cell_measures(const Mesh& mesh) {
  const Quadrature rule = gauss_rule(mesh.reference(), mesh.order + 1);
  TabulatedMap map(mesh, rule.points);
  Vector measures(mesh.cell_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    map.select(cell);
    if (map.is_affine()) {
      measures[cell] = mesh.reference().measure() * std::abs(map({}).jacobian.determinant());
      continue;
    }
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (int q = 0; q < rule.size(); ++q) {
      measures[cell] += rule.weights[q] * std::abs(mapped[q].jacobian.determinant());
    }
  }
  return measures;
}

}  // namespace eigenbayes::detail
