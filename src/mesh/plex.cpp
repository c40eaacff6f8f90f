#include "mesh/plex.hpp"

#include <petscdmplex.h>
#include <petscsf.h>

#include <numeric>

#include "core/error.hpp"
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
  if (comm.any(static_cast<double>(records.values.size()) > largest_index())) {
    refuse(
        "the mesh exceeds this PETSc's 32-bit indices. Build against one configured with "
        "--with-64-bit-indices, or use fewer cells of a higher degree.");
  }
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

}  // namespace eigenbayes::detail
