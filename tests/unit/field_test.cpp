#include "fem/locator.hpp"
#include "inference/forward_potential.hpp"
#include "inference/input_map.hpp"
#include "physics/poisson.hpp"
#include "priors/matern.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/matern_root.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

double matern(double nu, double distance) {
  const double s = std::sqrt(2 * nu) * distance;
  return s == 0
             ? 1
             : std::pow(2, 1 - nu) / std::tgamma(nu) * std::pow(s, nu) * std::cyl_bessel_k(nu, s);
}

TEST(Matern, KernelMatchesTheBesselFormulaAndItsGaussianLimit) {
  Random random(1, Purpose::test_field);
  for (const double nu : {0.05, 0.5, 1.0, 2.0, 7.3, 30.0}) {
    const MaternKernel kernel(nu, 1e-3);
    for (int trial = 0; trial < 100; ++trial) {
      const double distance = std::exp(2 - 8 * random.uniform());
      EXPECT_NEAR(kernel({}, {1e-3 * distance, 0, 0}), matern(nu, distance), 1e-7) << nu;
    }
  }
  EXPECT_NEAR(MaternKernel(1e6, 1)({}, {1, 0, 0}), std::exp(-0.5), 1e-6);
}

TEST(Matern, HasTheStatedCovarianceUpToTheBoundary) {
  struct Setting {
    int dim, order;
    double nu, length;
  };
  const std::vector<Setting> settings{{1, 3000, 0.3, 0.2}, {1, 3000, 2, 0.01}, {2, 50, 0.5, 0.3},
                                      {2, 50, 1.5, 0.2},   {2, 50, 2.5, 0.1},  {2, 40, 20, 0.08},
                                      {2, 50, 2, 5},       {3, 13, 0.5, 0.5},  {3, 13, 2.5, 0.3},
                                      {3, 11, 8, 0.25},    {2, 50, 1.5, 1e-3}, {3, 13, 1.5, 1}};
  for (std::size_t s = world().rank(); s < settings.size(); s += world().size()) {
    const auto [dim, order, nu, length] = settings[s];
    std::vector<Point> points;
    for (const LatticeIndex& index : ReferenceCell::cube(dim).lattice(order))
      points.push_back(lattice_point(index, order));
    const auto root = matern_root(points, {nu, length, 2}, 1e-4);
    const MaternKernel kernel(nu, length);
    double variance_error = 0;
    double covariance_error = 0;
    Vector z(root->dimension());
    for (std::size_t i = 0; i < points.size(); i += 17) {
      Vector column(points.size());
      column[i] = 1;
      root->apply_transposed(as_writable_column(column), as_writable_column(z));
      root->apply(as_column(z), as_writable_column(column));
      variance_error = std::max(variance_error, std::abs(column[i] / 4 - 1));
      for (std::size_t j = 0; j < points.size(); ++j) {
        covariance_error =
            std::max(covariance_error, std::abs(column[j] / 4 - kernel(points[i], points[j])));
      }
    }
    EXPECT_LT(variance_error, 0.01) << "setting " << s;
    EXPECT_LT(covariance_error, 0.02) << "setting " << s;
  }
}

Field field_of(const char* text) {
  Field field;
  field.everywhere = Expression(text, "");
  return field;
}

/// A Poisson potential with a Matérn prior and five sensors.
struct PoissonProblem {
  PoissonProblem(Shape shape, int degree, Link link, const BoundaryOptions& boundary)
      : elements(unit_box(shape, shape == Shape::segment ? 9 : 2), degree, world(), boundary),
        level(elements.mesh, degree, boundary, SolverKind::direct, 1),
        prior(MaternCovariance(1.5, 0.5).discretise({level, grid}, {.sd = 0.5}, error, log)),
        sensors(Locator(elements.mesh).locate(sensor_points(), {})),
        map(poisson_physics(Field(3))->bind(
            level, Readout::at_points(sensors.sites, Vector(sensors.sites.size())),
            std::array{UnknownField()})),
        potential(inputs(link), *map, Noise(Vector(sensors.sites.size(), 0.1)), world()) {
    potential.set_data(Vector(sensors.sites.size(), 0.4));
  }

  InputMap inputs(Link link) const {
    InputMap result;
    const Vector mean(map->inputs(), link == Link::identity ? 5 : 0.2);
    result.add(prior->at(map->sites(0), mean, Use::many), link);
    return result;
  }

  std::vector<Point> sensor_points() const {
    std::vector<Point> points(5);
    Random random(1, Purpose::design);
    for (Point& x : points)
      std::generate_n(x.begin(), elements.mesh.dim(), [&] { return random.uniform(); });
    return points;
  }

  Elements elements;
  Level level;
  ProcessGrid grid{world(), world().size()};
  ErrorEstimate error;
  Log log;
  std::unique_ptr<Prior> prior;
  Located sensors;
  std::unique_ptr<FieldMap> map;
  ForwardPotential potential;
};

TEST(Poisson, GradientMatchesFiniteDifferences) {
  const BoundaryCondition robin{"left", BoundaryKind::robin, Field(1), Field(2)};
  const std::vector<BoundaryOptions> boundaries{
      {{{"rest", BoundaryKind::dirichlet, field_of("x")}}},
      {{robin, {"rest", BoundaryKind::neumann, Field(0.3)}}},
      {{{"right", BoundaryKind::robin, Field(1), Field(2)},
        {"rest", BoundaryKind::dirichlet, Field(-1)}}}};
  int trial = 0;
  for (const Shape shape : all_shapes) {
    for (const BoundaryOptions& boundary : boundaries) {
      for (const int degree : {1, 2}) {
        PoissonProblem problem(shape, degree, static_cast<Link>(++trial / 2 % 3), boundary);
        const Matrix vectors = random_matrix(2, problem.prior->dimension(), trial);
        Vector gradient(vectors.cols());
        problem.potential.evaluate(vectors.row(0), gradient);
        const auto along = [&](double step) {
          return problem.potential.evaluate(combine(vectors.row(0), step, vectors.row(1)), {});
        };
        const double slope = (along(1e-5) - along(-1e-5)) / 2e-5;
        EXPECT_NEAR(dot(gradient, vectors.row(1)), slope, 1e-6 * (1 + std::abs(slope)))
            << "trial " << trial;
      }
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
