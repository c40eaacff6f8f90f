#include "fem/integration.hpp"
#include "fem/locator.hpp"
#include "physics/heat_flow.hpp"
#include "physics/slow_modes.hpp"
#include "spectral/eigenbasis.hpp"
#include "spectral/lanczos.hpp"
#include "spectral/missed_eigenvalues.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

Eigenbasis eigenbasis(const Elements& elements, int count, const ProcessGrid& grid,
                      Eigensolver method = Eigensolver::block) {
  ColumnStore unsaved;
  Log silent;
  return compute_eigenbasis(Eigenproblem(elements.space, elements.family), count, grid, unsaved,
                            silent, method);
}

double eigenvalue_error(const Mesh& mesh, int degree, int index, double exact) {
  const ProcessGrid grid(world(), world().size());
  return std::abs(eigenbasis(Elements(mesh, degree), index + 1, grid).values[index] / exact - 1);
}

TEST(Eigenvalues, ConvergeAtTwiceTheDegreeOnEveryCell) {
  for (const Shape shape : all_shapes) {
    const int dim = ReferenceCell::of(shape).dim;
    for (int degree = 1; degree <= (dim == 3 ? 4 : 5); ++degree) {
      const int cells = degree == 1 ? 6 : degree == 2 || (dim < 3 && degree < 4) ? 4 : 2;
      const double coarse = eigenvalue_error(unit_box(shape, cells), degree, 0, dim * pi * pi);
      const double fine =
          eigenvalue_error(unit_box(shape, cells * 3 / 2), degree, 0, dim * pi * pi);
      EXPECT_NEAR(std::log(coarse / fine) / std::log(1.5) / (2 * degree), 1, 0.1)
          << "dim " << dim << ", degree " << degree;
    }
  }
}

// The sixth eigenvalue of the disk is the square of the second zero of J0.
TEST(Eigenvalues, KeepTheirOrderOnCurvedCells) {
  const double exact = std::pow(5.520078110286311, 2);
  for (int degree = 1; degree <= 4; ++degree) {
    const auto error = [&](double size) {
      return eigenvalue_error(ellipsoid_mesh({2, {1, 1, 0}}, size, degree, 1e-10, ""), degree, 5,
                              exact);
    };
    EXPECT_NEAR(std::log2(error(0.17) / error(0.085)) / (2 * degree), 1, 0.05)
        << "degree " << degree;
  }
}

// On a tensor grid, each eigenvalue is a sum of the one-dimensional ones, some of them 6-fold.
TEST(Eigenbasis, MissesNoCopyAndIsOrthonormalInBothLayouts) {
  constexpr int cells = 12;
  constexpr int count = 250;
  const auto line = [](int k) {
    const double cosine = std::cos(pi * (k + 1) / cells);
    return 6.0 * cells * cells * (1 - cosine) / (2 + cosine);
  };
  Vector exact;
  for (const auto [i, j, k] : ReferenceCell::cube(3).lattice(cells - 2))
    exact.push_back(line(i) + line(j) + line(k));
  std::sort(exact.begin(), exact.end());

  std::vector<Vector> sums;
  for (const int ranks_per_solve : {1, world().size()}) {
    const ProcessGrid grid(world(), ranks_per_solve);
    const Elements cube(unit_box(Shape::hexahedron, cells), 1, grid.space);
    const Eigenbasis basis = eigenbasis(cube, count, grid);
    EXPECT_GE(basis.size(), count);
    EXPECT_LT(largest_difference(basis.values, std::span(exact).first(basis.size())), 1e-8);
    const Matrix coefficients = random_matrix(1, count, 1);
    const Matrix sum = basis.combine(cube.space, grid.ensemble, coefficients);
    EXPECT_NEAR(l2_distance(cube.space, Coefficient::constant(0), sum.values()),
                std::sqrt(dot(coefficients.values(), coefficients.values())), 1e-6);
    sums.push_back(cube.space.layout().gather_all(sum.values()));
  }
  EXPECT_LT(largest_difference(sums[0], sums[1]), 1e-5);
}

TEST(Eigenbasis, IsTheSameFromEverySolver) {
  const ProcessGrid grid(world(), world().size());
  const Mesh mesh = box_mesh(2, {{}, {1, 0.7, 0}}, {10, 9, 1});
  constexpr int count = 10;
  const Elements elements(mesh, 2);
  const Eigenbasis expected = eigenbasis(elements, count, grid);
  const Matrix coefficients = random_matrix(1, count, 1);
  for (const auto& [kind, method] : {std::pair(SolverKind::multigrid, Eigensolver::block),
                                     std::pair(SolverKind::direct, Eigensolver::slepc),
                                     std::pair(SolverKind::multigrid, Eigensolver::slepc)}) {
    const Eigenbasis found = eigenbasis(Elements(mesh, 2, world(), {}, kind), count, grid, method);
    EXPECT_LT(largest_difference(std::span(found.values).first(count),
                                 std::span(expected.values).first(count)),
              1e-6);
    EXPECT_LT(
        largest_difference(found.combine(elements.space, grid.ensemble, coefficients).values(),
                           expected.combine(elements.space, grid.ensemble, coefficients).values()),
        1e-5);
  }
}

TEST(Eigenbasis, GetsBackThePairsThatAreTakenOutOfIt) {
  const Elements square(unit_box(Shape::quadrilateral, 15), 1, world(), {}, SolverKind::multigrid);
  const Eigenproblem problem(square.space, square.family);
  const std::unique_ptr<Solver> solver = square.family.make_solver();
  const Eigenpairs all = BlockLanczos(problem, *solver, 13).solve(Slice::lowest(problem, 13));
  // The second and third are equal.
  const std::vector kept{0, 1, 3, 4, 5, 6, 7, 9, 10, 11, 12};
  Eigenpairs pairs{{}, Matrix(all.vectors.rows(), static_cast<int>(kept.size()))};
  for (const int j : kept) {
    pairs.vectors.set_column(static_cast<int>(pairs.values.size()), all.vectors.column(j));
    pairs.values.push_back(all.values[j]);
  }
  EXPECT_EQ(add_missed_pairs(problem, *solver, pairs), 2);
  EXPECT_LT(largest_difference(pairs.values, std::span(all.values).first(kept.size())), 1e-7);
  EXPECT_EQ(add_missed_pairs(problem, *solver, pairs), 0);
}

TEST(TimeWindows, HoldEveryTimeAndSplitOnlyWhereThatSavesWork) {
  EXPECT_EQ(time_windows({0, 1, 10, 100, 600}).size(), 1);
  EXPECT_EQ(time_windows({1, 900}).size(), 2);
  EXPECT_TRUE(time_windows({0}).empty());
  Random random(2, Purpose::test_field);
  Vector times(200);
  for (double& time : times) time = std::pow(10.0, 5 * random.uniform());
  for (const auto& [widest, count] : {std::pair{wide_window, 2}, {16, 5}}) {
    const std::vector<TimeWindow> windows = time_windows(times, widest);
    EXPECT_EQ(std::ssize(windows), count);
    for (const auto [first, last] : windows) EXPECT_LE(last, widest * first);
    for (const double time : times) {
      const auto holds = [&](TimeWindow span) { return span.first <= time && time <= span.last; };
      EXPECT_EQ(std::ranges::count_if(windows, holds), 1);
    }
  }
}

TEST(StepPolynomial, MeetsItsBoundAtRandomRatesAndTimesWithFewSolves) {
  EXPECT_LE(StepPolynomial::fit({1, 1}, 2e-6).solves(), 13);
  Random random(1, Purpose::test_field);
  for (const double tolerance : {1e-5, 1e-8, 1e-11}) {
    for (const TimeWindow window :
         {TimeWindow{0.01, 0.01}, TimeWindow{2, 30}, TimeWindow{0.1, 100}}) {
      const StepPolynomial polynomial = StepPolynomial::fit(window, tolerance);
      for (int trial = 0; trial < 300; ++trial) {
        const double time = window.first * std::pow(window.last / window.first, random.uniform());
        const double rate = std::exp(4 * random.normal()) / time;
        const double s = 1 / (1 + polynomial.step() * rate);
        double sum = 0;
        int k = 0;
        for (const double coefficient : polynomial.decay(time))
          sum += coefficient * std::cos(k++ * std::acos(2 * s - 1));
        EXPECT_NEAR(s * sum, std::exp(-rate * time), 1.1 * tolerance);
      }
    }
  }
}

/// A rod at high degree, so that the time-stepping error is all that is left.
class Rod : public testing::Test {
 protected:
  Rod() {
    std::vector<Point> points;
    Vector times;
    for (int i = 0; i < 60; ++i) {
      points.push_back({0.05 + 0.15 * (i % 7), 0, 0});
      times.push_back(1e-3 * std::pow(1.12, i));
    }
    const Located located = Locator(rod.mesh).locate(points, {});
    readout = Readout::at_points(located.sites, located.entries.select(times));
  }

  Elements rod{unit_box(Shape::segment, 12), 10};
  Readout readout;
};

TEST_F(Rod, TimeSteppingErrorStaysBelowItsStatedBound) {
  const HeatEquation equation(rod.space, rod.family, rod.boundary,
                              {.conductivity = Field(3), .capacity = Field(2)});
  for (const double tolerance : {1e-4, 1e-7, 1e-10}) {
    HeatFlow flow(equation, readout, tolerance);
    Matrix modes(rod.space.size(), lanes);
    for (int k = 0; k < lanes; ++k)
      modes.set_column(
          k, rod.interpolate([k](const Point& x) { return std::sin((k + 1) * pi * x[0]); }));
    Matrix values(readout.size(), lanes);
    Matrix loads(modes.rows(), lanes);
    rod.family.multiply(equation.mass, modes, loads);
    flow.respond(loads, values);
    double worst = 0;
    for (int i = 0; i < values.rows(); ++i) {
      for (int k = 0; k < lanes; ++k) {
        const double wave = (k + 1) * pi;
        const double exact = std::exp(-1.5 * wave * wave * readout.readings[i].time) *
                             std::sin(wave * readout.points[readout.readings[i].form].x[0]);
        worst = std::max(worst, std::abs(values(i, k) - exact));
      }
    }
    EXPECT_LE(flow.error_bound(), tolerance);
    EXPECT_LE(world().max(worst), 1.1 * flow.error_bound());
    EXPECT_GE(world().max(worst), 0.1 * flow.error_bound());
  }
}

TEST(SlowModes, AreThoseThatOutliveTheFirstTimeUnlessSteppingIsCheaper) {
  const Elements plate(unit_box(Shape::quadrilateral, 4), 8);
  const HeatEquation equation(plate.space, plate.family, plate.boundary, {});
  // The rates are pi^2 (i^2 + j^2), and eight have i^2 + j^2 < 15.
  const double tolerance = std::exp(-15 * pi * pi * 0.1);
  const Vector rates = slow_modes(equation, {0.1, 1}, tolerance, 1e4).value().values;
  const Vector squares{2, 5, 5, 8, 10, 10, 13, 13};
  ASSERT_EQ(rates.size(), squares.size());
  for (std::size_t k = 0; k < rates.size(); ++k) EXPECT_NEAR(rates[k], pi * pi * squares[k], 1e-7);
  EXPECT_FALSE(slow_modes(equation, {0.1, 1}, tolerance, 300));
  EXPECT_FALSE(slow_modes(equation, {1e-3, 1}, tolerance, 1e6));
  EXPECT_FALSE(slow_modes(equation, {0.1, 1e6}, tolerance, 1e4));
}

/// Readings at random points of the unit square. `time_of` is given each one's number.
Readout scattered_readings(const Elements& plate, Random& random, int count,
                           const std::function<double(int)>& time_of) {
  std::vector<Point> points;
  Vector times;
  for (int i = 0; i < count; ++i) {
    points.push_back({random.uniform(), random.uniform(), 0});
    times.push_back(time_of(i));
  }
  const Located located = Locator(plate.mesh).locate(points, {});
  return Readout::at_points(located.sites, located.entries.select(times));
}

TEST(SlowModes, GiveTheSameProductsAsStepping) {
  const Elements plate(unit_box(Shape::triangle, 8), 4);
  const HeatEquation equation(plate.space, plate.family, plate.boundary,
                              {.conductivity = Field(3), .capacity = Field(2)});
  Random random(3, Purpose::test_field);
  const Readout readout =
      scattered_readings(plate, random, 400, [](int i) { return 0.02 * (1 + i % 3); });
  Matrix states(plate.space.size(), lanes);
  for (int k = 0; k < lanes; ++k) {
    states.set_column(
        k, plate.interpolate([k](const Point& x) { return std::cos(k * x[0] + 2 * x[1]); }));
  }
  Matrix loads(states.rows(), lanes);
  plate.family.multiply(equation.mass, states, loads);

  constexpr double tolerance = 1e-6;
  HeatFlow stepped(equation, readout, 1e-11);
  HeatFlow expanded(equation, readout, tolerance);
  expanded.expect_columns(500);
  ASSERT_TRUE(slow_modes(equation, {0.02, 0.06}, expanded.error_bound(),
                         500 * expanded.solves_per_column()));
  Matrix exact(readout.size(), lanes);
  Matrix found = exact;
  stepped.respond(loads, exact);
  expanded.respond(loads, found);
  EXPECT_LT(largest_difference(found.values(), exact.values()), tolerance);

  const Matrix back = expanded.respond_transposed(exact);
  const Layout& layout = plate.family.layout();
  const Matrix products = layout.inner_products(back, loads);
  const Vector forwards = column_dots(found, exact);
  for (int k = 0; k < lanes; ++k) EXPECT_NEAR(products(k, k), world().sum(forwards[k]), 1e-10);
}

TEST(HeatFlow, ScatteredReadingsSteppedBackwardsMatchColumnsSteppedForwards) {
  const Elements plate(unit_box(Shape::triangle, 8), 4);
  const HeatEquation equation(plate.space, plate.family, plate.boundary,
                              {.conductivity = Field(3), .capacity = Field(2)});
  Random random(4, Purpose::test_field);
  const Readout readout =
      scattered_readings(plate, random, 45, [&](int) { return std::pow(1e-6, random.uniform()); });
  Matrix loads = random_matrix(plate.space.size(), lanes, 1);
  plate.family.layout().update_ghosts(loads);
  const Matrix weights = random_matrix(readout.size(), lanes, 2);
  HeatFlow flow(equation, readout, 1e-6);
  Matrix forwards(readout.size(), lanes);
  flow.respond(loads, forwards);
  const Matrix back = flow.respond_transposed(weights);

  flow.expect_columns(100);
  Matrix stored = forwards;
  flow.respond(loads, stored);
  const double gap = world().max(largest_difference(stored.values(), forwards.values()));
  EXPECT_TRUE(gap > 0 && gap < 1e-8) << gap;
  EXPECT_LT(largest_difference(flow.respond_transposed(weights).values(), back.values()), 1e-8);
}

}  // namespace
}  // namespace eigenbayes::detail
