#include "mesh/distributed_mesh.hpp"

#include <numeric>

#include "mesh/cell_map.hpp"
#include "mesh/plex.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

/// Each cell as one list of numbers: region, vertices, facet labels, then coordinates.
CellRecords pack_cells(const Mesh& mesh) {
  CellRecords records;
  const auto append = [&](const auto& numbers) {
    records.values.insert(records.values.end(), numbers.begin(), numbers.end());
  };
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    records.values.push_back(mesh.region[cell]);
    append(mesh.cell_vertices(cell));
    append(mesh.cell_facets(cell));
    for (const Point& node : mesh.cell_nodes(cell)) append(node);
    records.start.push_back(std::ssize(records.values));
  }
  return records;
}

void unpack_cells(const CellRecords& records, Mesh& mesh) {
  const ReferenceCell& reference = mesh.reference();
  const double* next = records.values.data();
  const auto take = [&](std::vector<int>& into, int count) {
    for (int i = 0; i < count; ++i) into.push_back(static_cast<int>(*next++));
  };
  for (std::size_t cell = 1; cell < records.start.size(); ++cell) {
    take(mesh.region, 1);
    take(mesh.vertices, reference.vertex_count());
    take(mesh.facet_labels, reference.facet_count());
    for (; next < records.values.data() + records.start[cell]; next += 3) {
      mesh.nodes.push_back({next[0], next[1], next[2]});
    }
    mesh.node_start.push_back(std::ssize(mesh.nodes));
  }
}

}  // namespace

Mesh part_of(const Comm& space, const Mesh& whole) {
  if (space.size() == 1) return whole;
  Mesh part = whole.empty_copy();
  broadcast(space, part);
  const Mesh& source = space.is_root() ? whole : part;
  const CellRecords mine = distribute_cells(space, part.dim(), part.reference().vertex_count(),
                                            source.vertices, pack_cells(source));
  unpack_cells(mine, part);
  return part;
}

DistributedMesh::DistributedMesh(const Comm& space, Part part)
    : local_(std::move(part.cells)),
      entities_(number_entities(space, local_)),
      first_cell_(space.offset(local_.cell_count())),
      total_cells_(space.sum(std::int64_t{local_.cell_count()})) {
  take_measures();
}

void DistributedMesh::take_measures() {
  bounds_ = bounding_box(local_.nodes);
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
