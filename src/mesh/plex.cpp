#include "mesh/plex.hpp"

#include <petscdmplex.h>
#include <petscsf.h>

#include <numeric>

#include "core/sorted.hpp"
#include "linalg/petsc_handle.hpp"
#include "linalg/petsc_session.hpp"

namespace eigenbayes::detail {
namespace {

using OwnedPlex = Handle<DM, DMDestroy>;
using OwnedSection = Handle<PetscSection, PetscSectionDestroy>;

OwnedPlex plex_on_root(const Comm& comm, int dim, int vertices_per_cell,
                       std::span<const int> vertices) {
  const std::vector<PetscInt> cones(vertices.begin(), vertices.end());
  OwnedPlex plex;
  check(DMPlexCreate(comm.get(), plex.out()));
  check(DMSetDimension(plex, dim));
  check(
      DMPlexBuildFromCellList(plex, static_cast<PetscInt>(cones.size() / vertices_per_cell),
                              cones.empty() ? 0 : *std::max_element(cones.begin(), cones.end()) + 1,
                              vertices_per_cell, cones.data()));
  // The cells are already in recursive-bisection order, which this partitioner keeps.
  PetscPartitioner partitioner = nullptr;
  check(DMPlexGetPartitioner(plex, &partitioner));
  check(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSIMPLE));
  return plex;
}

OwnedSection section_of(const Comm& comm, DM plex, const CellRecords& records) {
  PetscInt first = 0;
  PetscInt end = 0;
  check(DMPlexGetChart(plex, &first, &end));
  OwnedSection section;
  check(PetscSectionCreate(comm.get(), section.out()));
  check(PetscSectionSetChart(section, first, end));
  for (PetscInt cell = 0; cell + 1 < std::ssize(records.start); ++cell) {
    const auto length = static_cast<PetscInt>(records.start[cell + 1] - records.start[cell]);
    check(PetscSectionSetDof(section, cell, length));
  }
  check(PetscSectionSetUp(section));
  return section;
}

}  // namespace

CellRecords distribute_cells(const Comm& comm, int dim, int vertices_per_cell,
                             std::span<const int> vertices, const CellRecords& records) {
  require_indices(comm.sum(std::int64_t{std::ssize(records.values)}),
                  "the numbers that describe the mesh");
  const OwnedPlex whole = plex_on_root(comm, dim, vertices_per_cell, vertices);
  OwnedPlex distributed;
  Handle<PetscSF, PetscSFDestroy> migration;
  check(DMPlexDistribute(whole, 0, migration.out(), distributed.out()));

  OwnedSection arrived;
  check(PetscSectionCreate(comm.get(), arrived.out()));
  void* data = nullptr;
  check(DMPlexDistributeData(whole, migration, section_of(comm, whole, records), MPI_DOUBLE,
                             const_cast<double*>(records.values.data()), arrived, &data));

  PetscInt count = 0;
  const PetscInt* points = nullptr;
  const PetscSFNode* origins = nullptr;
  check(PetscSFGetGraph(migration, nullptr, &count, &points, &origins));
  std::vector<PetscInt> leaves(count);
  std::iota(leaves.begin(), leaves.end(), 0);
  std::sort(leaves.begin(), leaves.end(),
            [&](PetscInt a, PetscInt b) { return origins[a].index < origins[b].index; });
  CellRecords mine;
  for (const PetscInt leaf : leaves) {
    const PetscInt point = points == nullptr ? leaf : points[leaf];
    PetscInt length = 0;
    PetscInt offset = 0;
    check(PetscSectionGetDof(arrived, point, &length));
    check(PetscSectionGetOffset(arrived, point, &offset));
    if (length == 0) continue;  // a vertex
    const double* record = static_cast<const double*>(data) + offset;
    mine.values.insert(mine.values.end(), record, record + length);
    mine.start.push_back(std::ssize(mine.values));
  }
  check(PetscFree(data));
  return mine;
}

struct SharedTopology::Plex {
  OwnedPlex dm;
  PetscInt cells = 0;  ///< they are its first points, and the vertices follow
  PetscInt points = 0;
  std::vector<int> vertex_numbers;
};

SharedTopology::SharedTopology(const Comm& comm, const ReferenceCell& cell,
                               std::span<const int> vertices)
    : plex_(std::make_unique<Plex>()) {
  // PETSc goes round a square, and in opposite senses round a cube's bottom and top.
  using Order = std::array<int, 8>;
  const Order order = cell.is_simplex ? Order{0, 1, 2, 3}
                      : cell.dim == 2 ? Order{0, 1, 3, 2}
                                      : Order{0, 2, 3, 1, 4, 5, 7, 6};
  const int corners = cell.vertex_count();
  std::vector<PetscInt> cones;
  for (std::size_t first = 0; first < vertices.size(); first += corners) {
    for (int v = 0; v < corners; ++v) cones.push_back(vertices[first + order[v]]);
  }
  plex_->cells = static_cast<PetscInt>(vertices.size() / corners);
  const auto all_vertices =
      static_cast<PetscInt>(comm.max(vertices.empty() ? 0 : std::ranges::max(vertices) + 1.0));
  OwnedPlex bare;
  check(DMPlexCreate(comm.get(), bare.out()));
  check(DMSetDimension(bare, cell.dim));
  check(DMPlexBuildFromCellListParallel(bare, plex_->cells, PETSC_DECIDE, all_vertices, corners,
                                        cones.data(), nullptr, nullptr));
  check(DMPlexGetChart(bare, nullptr, &plex_->points));
  plex_->vertex_numbers.resize(plex_->points - plex_->cells);
  for (PetscInt c = 0; c < plex_->cells; ++c) {
    const PetscInt* cone = nullptr;
    check(DMPlexGetCone(bare, c, &cone));
    for (int v = 0; v < corners; ++v)
      plex_->vertex_numbers[cone[v] - plex_->cells] = static_cast<int>(cones[c * corners + v]);
  }
  if (cell.dim == 1) {
    plex_->dm = std::move(bare);
    return;
  }
  check(DMPlexInterpolate(bare, plex_->dm.out()));
  check(DMPlexGetChart(plex_->dm, nullptr, &plex_->points));
}

SharedTopology::~SharedTopology() = default;

std::vector<std::vector<int>> SharedTopology::entities() const {
  std::vector<std::vector<int>> all(plex_->points - plex_->cells);
  const std::function<void(PetscInt, std::vector<int>&)> add = [&](PetscInt point,
                                                                   std::vector<int>& vertices) {
    if (const PetscInt vertex = point - plex_->cells; vertex < std::ssize(plex_->vertex_numbers))
      return vertices.push_back(plex_->vertex_numbers[vertex]);
    PetscInt size = 0;
    const PetscInt* cone = nullptr;
    check(DMPlexGetConeSize(plex_->dm, point, &size));
    check(DMPlexGetCone(plex_->dm, point, &cone));
    for (const PetscInt part : std::span(cone, size)) add(part, vertices);
  };
  for (PetscInt point = plex_->cells; std::vector<int> & vertices : all) {
    add(point++, vertices);
    vertices = sorted_distinct(std::move(vertices));
  }
  return all;
}

void SharedTopology::max_shared(std::span<double> values) const {
  PetscSF forest = nullptr;
  check(DMGetPointSF(plex_->dm, &forest));
  Vector leaves(plex_->cells);
  leaves.insert(leaves.end(), values.begin(), values.end());
  Vector roots = leaves;
  check(PetscSFReduceBegin(forest, MPI_DOUBLE, leaves.data(), roots.data(), MPI_MAX));
  check(PetscSFReduceEnd(forest, MPI_DOUBLE, leaves.data(), roots.data(), MPI_MAX));
  leaves = roots;
  check(PetscSFBcastBegin(forest, MPI_DOUBLE, roots.data(), leaves.data(), MPI_REPLACE));
  check(PetscSFBcastEnd(forest, MPI_DOUBLE, roots.data(), leaves.data(), MPI_REPLACE));
  std::copy(leaves.begin() + plex_->cells, leaves.end(), values.begin());
}

}  // namespace eigenbayes::detail
