#include <filesystem>
#include <numeric>

#include "fem/assembly.hpp"
#include "fem/integration.hpp"
#include "fem/locator.hpp"
#include "mesh/entity_table.hpp"
#include "mesh/gmsh_reader.hpp"
#include "mesh/mesh_builder.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

Mesh randomly_bisected(Mesh mesh, int seed) {
  Random random(seed, Purpose::test_field);
  for (int round = 0; round < 3 && mesh.reference().is_simplex; ++round) {
    std::vector<int> times(mesh.cell_count());
    for (int& count : times) count = random.uniform() < 0.15 ? 2 : 0;
    mesh = bisect(mesh, times);
  }
  return mesh;
}

// The integral of x^a y^b z^c over the unit simplex is a! b! c! / (a + b + c + dim)!.
TEST(Quadrature, IsExactOnSimplices) {
  for (int dim = 1; dim <= 3; ++dim) {
    const Quadrature rule = gauss_rule(ReferenceCell::simplex(dim), 4);
    for (const auto [a, b, c] : ReferenceCell::simplex(dim).lattice(7)) {
      double sum = 0;
      for (int q = 0; q < rule.size(); ++q) {
        const Point& x = rule.points[q];
        sum += rule.weights[q] * std::pow(x[0], a) * std::pow(x[1], b) * std::pow(x[2], c);
      }
      const double exact = std::tgamma(a + 1) * std::tgamma(b + 1) * std::tgamma(c + 1) /
                           std::tgamma(a + b + c + dim + 1);
      EXPECT_NEAR(sum / exact, 1, 1e-12);
    }
  }
}

// Any mismatch between neighbours' nodes, on any rank, would spoil the polynomial.
TEST(Space, HoldsPolynomialsOfItsDegreeOnRandomMeshes) {
  for (const Shape shape : all_shapes) {
    for (int degree = 1; degree <= 5; ++degree) {
      const Elements elements(randomly_bisected(unit_box(shape, 2), degree), degree);
      const auto polynomial = [&](const Point& x) {
        return std::pow(0.3 + x[0] - 0.7 * x[1] + 0.4 * x[2], degree);
      };
      EXPECT_LT(l2_distance(elements.space, formula(polynomial), elements.interpolate(polynomial)),
                1e-12);
    }
  }
}

TEST(Space, NumbersNodesAlikeOnAnyNumberOfRanks) {
  const Mesh mesh = randomly_bisected(unit_box(Shape::tetrahedron, 2), 1);
  const auto tag = [](const Point& x) { return x[0] + pi * x[1] + pi * pi * x[2]; };
  const Elements shared(mesh, 4);
  EXPECT_LT(largest_difference(shared.space.layout().gather_all(shared.interpolate(tag)),
                               Elements(mesh, 4, Comm()).interpolate(tag)),
            1e-13);
}

TEST(Refinement, KeepsTheMeshConformingAndTheCurvedVolume) {
  for (const int dim : {2, 3}) {
    const Mesh coarse = ellipsoid_mesh({dim, {1, 0.8, 0.7}}, 1, 4, 0.1, "");
    const Mesh mesh = randomly_bisected(coarse, dim);
    EntityTable facets;
    std::vector<int> unmatched;
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      for (int f = 0; f <= dim; ++f) {
        const int facet =
            facets.insert(EntityTable::key(mesh.cell_vertices(cell), mesh.reference().facets[f]));
        unmatched.resize(facets.size(), 2);
        unmatched[facet] -= mesh.cell_facets(cell)[f] == interior_facet ? 1 : 2;
      }
    }
    EXPECT_EQ(std::count(unmatched.begin(), unmatched.end(), 0), facets.size());
    const double measure = DistributedMesh(world(), mesh).measure();
    EXPECT_NEAR(measure / DistributedMesh(world(), coarse).measure(), 1, 1e-9);
    EXPECT_NEAR(measure / (dim == 2 ? 0.8 * pi : 0.56 * 4 * pi / 3), 1, 1e-4);
  }
}

TEST(Locator, FindsEachPointOnceInCurvedCellsAndMeasuresTheRest) {
  for (const int dim : {2, 3}) {
    const DistributedMesh mesh(world(), ellipsoid_mesh({dim, {1, 1, 1}}, 0.4, 4, 1e-4, ""));
    Random random(dim, Purpose::design);
    std::vector<Point> points(500);
    std::vector<int> outside;
    for (int i = 0; i < 500; ++i) {
      for (int k = 0; k < dim; ++k) points[i][k] = 2 * random.uniform() - 1;
      if (i % 5 == 0) points[i] = (1 / norm(points[i])) * points[i];
      if (norm(points[i]) > 1 + 1e-5) outside.push_back(i);
    }
    const Locator locator(mesh);
    const Located located = locator.locate(points, {.distance = 1e-5});
    EXPECT_EQ(located.outside, outside);
    EXPECT_EQ(world().sum(std::int64_t{std::ssize(located.sites)}), 500 - std::ssize(outside));
    CellMap map(mesh.local());
    for (std::size_t k = 0; k < located.sites.size(); ++k) {
      map.select(located.sites[k].cell);
      EXPECT_LT(norm(map(located.sites[k].xi).x - points[located.entries.positions[k]]), 1e-5);
    }
    EXPECT_NEAR(locator.distance({0.9, 1.2, 0}), 0.5, 1e-4);
  }
}

TEST(Integration, ResolvesJumpsAndPeaksInsideLargeCells) {
  const Elements square(unit_box(Shape::triangle, 2), 5);
  const auto radius = [](const Point& x) { return norm(x - Point{0.4, 0.55, 0}); };
  const auto disk = formula([&](const Point& x) { return radius(x) < 0.3 ? 1.0 : 0.0; });
  const auto peak =
      formula([&](const Point& x) { return std::exp(-std::pow(radius(x) / 0.01, 2)); });
  EXPECT_NEAR(integral(square.space, disk) / (0.09 * pi), 1, 2e-5);
  EXPECT_NEAR(integral(square.space, peak) / (1e-4 * pi), 1, 1e-5);
}

// PETSc before 3.26 reads these cells rotated against their vertices, which this would show.
TEST(Gmsh, CurvedTetrahedraInterpolateTheirOwnCoordinates) {
  const std::filesystem::path file = REFERENCE_FOLDER "/meshes/quadratic_sphere_tet.msh";
  if (!exists(file)) GTEST_SKIP() << no_third_party_data << file;
  const Elements ball(build_mesh(read_msh(file, "ball")).mesh, 2);
  const auto x = [](const Point& at) { return at[0]; };
  EXPECT_NEAR(ball.mesh.measure(), 0.5235186, 1e-7);
  EXPECT_LT(l2_distance(ball.space, formula(x), ball.interpolate(x)), 1e-14);
}

}  // namespace
}  // namespace eigenbayes::detail
