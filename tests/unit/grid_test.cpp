// What is done faster where cells or their points repeat.

#include "fem/assembly.hpp"
#include "fem/cell_interpolation.hpp"
#include "fem/grid_laplacian.hpp"
#include "linalg/ordering.hpp"
#include "mesh/quadrature.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

TEST(Kernels, GridSolverInvertsTheLaplacianOfABoxInAnyUnits) {
  for (const auto& [degree, length, conductivity] :
       {std::tuple(1, 1.0, 1.0), std::tuple(2, 1e-6, 1e30), std::tuple(3, 1e4, 1e-40)}) {
    const Elements box(box_mesh(3, {{}, length * Point{1, 2, 0.5}}, {4, 3, 2}), degree, Comm());
    // One axis is fixed at both ends, one at its start, and one nowhere.
    std::vector<bool> fixed;
    for (const Site& node : box.space.owned_sites())
      fixed.push_back(std::min({node.x[0], length - node.x[0], node.x[1]}) < 1e-9 * length);
    Matrix given = random_matrix(box.space.size(), batch_width, degree);
    scale_rows(given, combine(Vector(fixed.size(), 1), -1, Vector(fixed.begin(), fixed.end())));
    Matrix found = given;
    box.family.multiply(assemble(box.space, Form::stiffness, Coefficient::constant(conductivity)),
                        given, found);
    grid_laplacian(box.space, fixed, conductivity).value().solve(found, found);
    EXPECT_LT(largest_difference(found.values(), given.values()), 1e-4);

    fixed[std::ranges::find(fixed, true) - fixed.begin()] = false;
    EXPECT_FALSE(grid_laplacian(box.space, fixed, conductivity));
  }
}

TEST(Kernels, InterpolationByCellsMatchesTheSparseForms) {
  for (const Shape shape : all_shapes) {
    const Elements box(unit_box(shape, 3), 2, Comm());
    std::vector<Site> sites =
        sites_in_every_cell(box.mesh.local(), gauss_rule(ReferenceCell::of(shape), 3).points);
    const CellInterpolation by_cells = CellInterpolation::find(box.space, sites).value();
    const SparseRows forms = box.space.evaluation(sites);
    for (const int width : {1, batch_width, 8 * lanes}) {
      Matrix nodal = random_matrix(box.space.size(), width, 1);
      Matrix values = random_matrix(forms.rows(), width, 2);
      by_cells.apply(nodal, values);
      EXPECT_LT(largest_difference(values.values(), (forms * nodal).values()), 1e-13);
      Matrix expected = nodal;
      forms.add_transposed(values, expected);
      by_cells.add_transposed(values, nodal);
      EXPECT_LT(largest_difference(nodal.values(), expected.values()), 1e-12);
    }
    std::swap(sites.back(), sites[sites.size() - 2]);
    EXPECT_FALSE(CellInterpolation::find(box.space, sites));
  }
}

// The nodes of a rod of five cells, which are cut after the second, and then the first and third.
TEST(Dissection, PutsEachCutAfterBothItsHalves) {
  EXPECT_EQ(dissection_order({{0, 0}, {0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 4}}),
            (std::vector{0, 1, 5, 4, 3, 2}));
}

}  // namespace
}  // namespace eigenbayes::detail
