#include <numeric>

#include "fem/subdivision.hpp"
#include "mesh/cell_map.hpp"
#include "problem/stored_mesh.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// The same cells in a random order, so that ranks meet at every kind of entity.
Mesh shuffled(const Mesh& mesh, int seed) {
  std::vector<int> cells(mesh.cell_count());
  std::iota(cells.begin(), cells.end(), 0);
  std::shuffle(cells.begin(), cells.end(), Random(seed, Purpose::test_field));
  Mesh result = mesh.empty_copy();
  for (const int cell : cells)
    result.add_cell(mesh.cell_vertices(cell), mesh.cell_nodes(cell), mesh.region[cell],
                    mesh.cell_facets(cell));
  return result;
}

std::vector<std::int64_t> global_entities(const DistributedMesh& mesh) {
  std::vector<std::int64_t> numbers;
  for (int cell = 0; cell < mesh.local().cell_count(); ++cell) {
    for (const int entity : mesh.cell_entities(cell))
      numbers.push_back(mesh.entities().global(entity));
  }
  return mesh.comm().all_gather<std::int64_t>(numbers);
}

std::int64_t boundary_facets(const DistributedMesh& mesh, int label) {
  return mesh.comm().sum(std::int64_t{std::ranges::count(mesh.local().facet_labels, label)});
}

TEST(DistributedMesh, NumbersItsEntitiesAsOneRankDoes) {
  for (const Shape shape : all_shapes) {
    for (int seed = 0; seed < 8; ++seed) {
      const Mesh box = unit_box(shape, 1 + seed % 4);
      const Mesh mesh = seed < 4 ? box : shuffled(box, seed);
      EXPECT_EQ(global_entities(DistributedMesh(world(), mesh)),
                global_entities(DistributedMesh(Comm(), mesh)))
          << "shape " << static_cast<int>(shape) << ", seed " << seed;
    }
  }
}

// A subdivided box has as many entities and sides as a finer box only if its cells conform.
TEST(DistributedMesh, IsSubdividedIntoTheSameConformingMeshOnAnyRanks) {
  for (const Shape shape : all_shapes) {
    for (const int parts : {2, 3}) {
      const Mesh coarse = shuffled(unit_box(shape, 2), parts);
      const DistributedMesh fine(
          world(), DistributedMesh::Part{subdivide(DistributedMesh(world(), coarse), parts)});
      const DistributedMesh like(world(), unit_box(shape, 2 * parts));
      EXPECT_EQ(fine.entities().total(), like.entities().total());
      for (int side = 0; side < 2 * fine.dim(); ++side)
        EXPECT_EQ(boundary_facets(fine, side), boundary_facets(like, side));
      EXPECT_NEAR(fine.measure(), 1, 1e-12);
      EXPECT_EQ(find_invalid_cell(fine.local()), std::nullopt);
      EXPECT_EQ(mesh_fingerprint(fine.local(), world()),
                mesh_fingerprint(subdivide(DistributedMesh(Comm(), coarse), parts)));
    }
  }
}

TEST(DistributedMesh, KeepsItsCurvedShapeWhenSubdivided) {
  const DistributedMesh disk(world(), ellipsoid_mesh({2, {1, 1, 0}}, 0.5, 4, 1e-6, ""));
  EXPECT_NEAR(DistributedMesh(world(), DistributedMesh::Part{subdivide(disk, 3)}).measure(), pi,
              1e-7);
}

TEST(DistributedMesh, OfABoxIsMadeInParts) {
  for (const int dim : {1, 2, 3}) {
    const Box box{{}, {1, 2, 3}};
    const std::array cells{5, 2, 7};
    const DistributedMesh mesh(world(), DistributedMesh::Part{box_part(dim, box, cells, world())});
    const DistributedMesh whole(world(), box_mesh(dim, box, cells));
    EXPECT_EQ(mesh.entities().total(), whole.entities().total());
    EXPECT_NEAR(mesh.measure(), whole.measure(), 1e-12);
    EXPECT_EQ(mesh_fingerprint(mesh.local(), world()),
              mesh_fingerprint(box_part(dim, box, cells, Comm())));
  }
}

// One cell leaves some ranks without any.
TEST(DistributedMesh, IsStoredAndReadByAnyNumberOfRanks) {
  const SharedFolder folder;
  for (const Mesh& whole :
       {ellipsoid_mesh({2, {1, 1, 0}}, 0.5, 3, 1e-3, ""), unit_box(Shape::hexahedron, 1)}) {
    const Mesh part = part_of(world(), whole);
    write_mesh(folder / "mesh.h5", part, {3, 2, true}, world());
    for (const Comm& readers : {world(), Comm()}) {
      Mesh found = whole.empty_copy();
      EXPECT_EQ(read_mesh(folder / "mesh.h5", found, readers).cycle, 2);
      EXPECT_EQ(mesh_fingerprint(found, readers), mesh_fingerprint(whole));
      EXPECT_EQ(found.node_start.back(), std::ssize(found.nodes));
    }
    MPI_Barrier(world().get());
  }
}

}  // namespace
}  // namespace eigenbayes::detail
