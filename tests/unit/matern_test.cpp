#include "priors/matern.hpp"

#include "physics/conduction.hpp"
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

TEST(Matern, FieldAtAnyPointsHasItsTranspose) {
  const ProcessGrid grid(world(), world().size());
  for (const Shape shape : all_shapes) {
    const DistributedMesh mesh(world(), unit_box(shape, shape == Shape::segment ? 9 : 2));
    const Level level(mesh, 2, {}, SolverKind::direct, 1);
    ErrorEstimate error;
    Log log;
    const auto prior =
        MaternCovariance(1.5, 0.5).discretise({level, grid}, {.sd = 0.5}, error, log);
    const std::vector<Site> sites = conduction_sites(level.space);
    for (const Use use : {Use::few, Use::many}) {
      const auto field = prior->at(SiteList::integrated(sites), Vector(sites.size()), use).map;
      const Matrix z = random_matrix(field->dimension(), 1, 1);
      const Matrix weights = random_matrix(field->size(), 1, 2 + world().rank());
      Matrix pulled(z.rows(), 1);
      field->apply_transposed(weights, pulled);
      EXPECT_NEAR(world().sum(dot(pulled.values(), z.values())) /
                      world().sum(dot(weights.values(), (*field)(z.values()))),
                  1, 1e-10);
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
