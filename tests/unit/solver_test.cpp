// What every linear solver must satisfy.

#include "core/error.hpp"
#include "fem/assembly.hpp"
#include "fem/directed_forms.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

enum class Backend { panel, fronts, multigrid };

struct SolverCase {
  const char* name;
  Backend backend;
  double accuracy;  ///< of the residual, relative to the largest load
};

void PrintTo(const SolverCase& solver, std::ostream* out) { *out << solver.name; }

constexpr SolverCase panel{"Panel", Backend::panel, 1e-12};
constexpr SolverCase fronts{"Fronts", Backend::fronts, 1e-12};
constexpr SolverCase multigrid{"Multigrid", Backend::multigrid, 1e-8};

/// The systems K + shift M on one space, and a solver for them.
class System {
 public:
  System(const SolverCase& kind, Shape shape, int cells, int degree,
         const BoundaryOptions& boundary = {})
      : elements_(unit_box(shape, cells), degree, kind.backend == Backend::panel ? Comm() : world(),
                  boundary,
                  kind.backend == Backend::multigrid ? SolverKind::multigrid : SolverKind::direct),
        solver_(elements_.family.make_solver()),
        accuracy_(kind.accuracy) {}

  Solver& solver() { return *solver_; }

  Vector matrix(double shift) const {
    return combine(assemble(elements_.space, Form::stiffness, Coefficient::constant(1)), shift,
                   assemble(elements_.space, Form::mass, Coefficient::constant(1)));
  }

  /// The loads have arbitrary values in their fixed rows and ghosts, which a solver must ignore.
  void expect_solves(const Vector& entries, int width, double conditioning = 1) {
    const SystemFamily& family = elements_.family;
    Matrix loads = random_matrix(family.layout().local(), width, width + 100 * world().rank());
    Matrix solution = loads;
    solver_->solve(solution);

    Matrix tidied = solution;
    family.zero_fixed_rows(tidied);
    family.layout().update_ghosts(tidied);
    EXPECT_EQ(largest_difference(solution.values(), tidied.values()), 0) << "width " << width;

    Matrix image(loads.rows(), width);
    family.multiply(entries, solution, image);
    family.layout().update_ghosts(loads);
    family.zero_fixed_rows(loads);
    family.zero_fixed_rows(image);
    EXPECT_LT(largest_difference(image.values(), loads.values()), conditioning * accuracy_)
        << "width " << width;
  }

 private:
  Elements elements_;
  std::unique_ptr<Solver> solver_;
  double accuracy_;
};

Vector with_wind(const Space& space, double conductivity) {
  Flow flow{{}, Coefficient::constant(1), bind(Tensor(Field(conductivity)), space.mesh().local())};
  for (int k = 0; k < space.mesh().dim(); ++k)
    flow.velocity.push_back(formula([k](const Point& x) { return 1 + k * x[0]; }));
  return combine(assemble_advection(space, flow).entries, conductivity,
                 assemble(space, Form::stiffness, Coefficient::constant(1)));
}

// The largest mesh has separators of several strips.
TEST(LuSolver, SolvesWithTheMatrixAndWithItsTranspose) {
  for (const auto& [shape, cells, degree] :
       {std::tuple(Shape::segment, 7, 1), std::tuple(Shape::triangle, 5, 3),
        std::tuple(Shape::hexahedron, 4, 3)}) {
    const Elements elements(unit_box(shape, cells), degree, world());
    const SystemFamily& family = elements.family;
    const Vector entries = with_wind(elements.space, 1e-3);
    const std::unique_ptr<Solver> solver = family.make_lu_solver();
    ASSERT_TRUE(solver->factorise(entries));
    for (const int width : {1, lanes, 3 * lanes}) {
      for (const bool is_transposed : {false, true}) {
        Matrix loads = random_matrix(family.layout().local(), width, width + 100 * world().rank());
        Matrix solution = loads;
        is_transposed ? solver->solve_transposed(solution) : solver->solve(solution);
        Matrix image(loads.rows(), width);
        family.multiply(is_transposed ? transposed_entries(family.pattern(), entries) : entries,
                        solution, image);
        family.layout().update_ghosts(loads);
        family.zero_fixed_rows(loads);
        family.zero_fixed_rows(image);
        EXPECT_LT(largest_difference(image.values(), loads.values()), 1e-10) << width;
      }
    }
  }
}

TEST(SymmetricSolvers, RefuseAWind) {
  for (const SolverKind kind : {SolverKind::direct, SolverKind::multigrid}) {
    const Elements elements(unit_box(Shape::triangle, 4), 2, world(), {}, kind);
    EXPECT_THROW((void)elements.family.make_solver()->factorise(with_wind(elements.space, 100)),
                 ComputeError);
  }
}

class EverySolver : public testing::TestWithParam<SolverCase> {};

TEST_P(EverySolver, SolvesVectorsAndBlocksWithAndWithoutFixedRows) {
  const BoundaryCondition insulated{"rest", BoundaryKind::neumann};
  for (const BoundaryOptions& boundary :
       {BoundaryOptions{}, BoundaryOptions{{{"left"}, insulated}}, BoundaryOptions{{insulated}}}) {
    for (const auto& [shape, cells, degree] :
         {std::tuple(Shape::segment, 7, 1), std::tuple(Shape::triangle, 4, 3),
          std::tuple(Shape::hexahedron, 4, 2), std::tuple(Shape::quadrilateral, 70, 1)}) {
      System system(GetParam(), shape, cells, degree, boundary);
      const Vector entries = system.matrix(10);
      EXPECT_TRUE(system.solver().factorise(entries));
      EXPECT_EQ(system.solver().negative_eigenvalues(), 0);
      for (const int width : {1, 2 * lanes, lanes}) system.expect_solves(entries, width);
    }
  }
}

TEST_P(EverySolver, TakesOneMatrixAfterAnotherEvenAfterABadOne) {
  System system(GetParam(), Shape::quadrilateral, 4, 2);
  for (const double shift : {0.0, 1e3, double{NAN}, 1.0}) {
    const Vector entries = system.matrix(shift);
    EXPECT_EQ(system.solver().factorise(entries), !std::isnan(shift));
    if (!std::isnan(shift)) system.expect_solves(entries, 1);
  }
}

// Only the middle node is free, so on several ranks some have no unknown.
TEST_P(EverySolver, SolvesForASingleUnknown) {
  System system(GetParam(), Shape::quadrilateral, 2, 1);
  const Vector entries = system.matrix(1);
  EXPECT_TRUE(system.solver().factorise(entries));
  for (const int width : {1, lanes}) system.expect_solves(entries, width);
}

INSTANTIATE_TEST_SUITE_P(Solvers, EverySolver, testing::Values(panel, fronts, multigrid), by_name);

int multigrid_iterations(Shape shape, int cells, int degree) {
  System system(multigrid, shape, cells, degree);
  const Vector entries = system.matrix(1);
  EXPECT_TRUE(system.solver().factorise(entries));
  system.expect_solves(entries, 1, 10);
  return system.solver().iterations();
}

// Ten digits take that many iterations.
TEST(Multigrid, NeedsNoMoreIterationsOnAFinerMeshOrAtAHigherDegree) {
  constexpr int most = 22;
  for (const int cells : {16, 48}) EXPECT_LE(multigrid_iterations(Shape::triangle, cells, 2), most);
  for (const int cells : {8, 16})
    EXPECT_LE(multigrid_iterations(Shape::hexahedron, cells, 1), most);
  for (const int degree : {3, 5, 8}) {
    for (const Shape shape : {Shape::triangle, Shape::quadrilateral})
      EXPECT_LE(multigrid_iterations(shape, 6, degree), most) << degree;
  }
  for (const int degree : {3, 5})
    EXPECT_LE(multigrid_iterations(Shape::tetrahedron, 3, degree), most) << degree;
}

class EveryDirectSolver : public testing::TestWithParam<SolverCase> {};

// By Sylvester's law, K - s M has a negative eigenvalue for each eigenvalue of the pencil below s.
// For bilinear elements on a square those are sums of two of 6 n^2 (1 - c) / (2 + c), where
// c = cos(k pi / n).
TEST_P(EveryDirectSolver, CountsTheEigenvaluesBelowARandomShift) {
  constexpr int cells = 8;
  const auto line = [](int k) {
    const double cosine = std::cos(pi * k / cells);
    return 6.0 * cells * cells * (1 - cosine) / (2 + cosine);
  };
  System system(GetParam(), Shape::quadrilateral, cells, 1);
  Random random(1, Purpose::test_field);
  for (int trial = 0; trial < 20; ++trial) {
    const double shift = 2.2 * line(cells - 1) * random.uniform();
    int below = 0;
    for (int i = 1; i < cells; ++i) {
      for (int j = 1; j < cells; ++j) below += line(i) + line(j) < shift ? 1 : 0;
    }
    const Vector entries = system.matrix(-shift);
    EXPECT_TRUE(system.solver().factorise(entries));
    EXPECT_EQ(system.solver().negative_eigenvalues(), below) << "shift " << shift;
    system.expect_solves(entries, lanes, 1e4);  // a shift may lie near an eigenvalue
  }
}

TEST_P(EveryDirectSolver, ReportsASingularMatrix) {
  System system(GetParam(), Shape::triangle, 3, 1);
  EXPECT_FALSE(system.solver().factorise(Vector(system.matrix(0).size())));
}

INSTANTIATE_TEST_SUITE_P(Solvers, EveryDirectSolver, testing::Values(panel, fronts), by_name);

}  // namespace
}  // namespace eigenbayes::detail
