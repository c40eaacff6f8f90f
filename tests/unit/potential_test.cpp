// The chain rule from the coordinates to the potential: through links, several unknowns and
// unknown scales.

#include "inference/forward_potential.hpp"
#include "inference/hierarchy.hpp"
#include "inference/recorder.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

class MatrixMap final : public ForwardMap {
 public:
  explicit MatrixMap(Matrix matrix) : matrix_(std::move(matrix)) {}

  int inputs() const override { return matrix_.cols(); }
  int outputs() const override { return matrix_.rows(); }
  void evaluate(ConstView unknowns, View readings) override { apply(unknowns, readings); }
  void apply(ConstView changes, View readings) override {
    multiply(matrix_, Op::plain, changes, Op::plain, readings);
  }
  void apply_transposed(ConstView weights, View gradients) override {
    multiply(matrix_, Op::transposed, weights, Op::plain, gradients);
  }
  double cost() const override { return 1; }

 private:
  Matrix matrix_;
};

/// The first unknown takes 3 coordinates to 4 inputs, and the second takes 2 to 5.
InputMap two_unknowns(Link first, Link second) {
  InputMap inputs;
  inputs.add(std::make_shared<DenseMap>(random_matrix(4, 3, 1), Vector(4, 0.5)), first);
  inputs.add(std::make_shared<DenseMap>(random_matrix(5, 2, 2), Vector(5, -1)), second);
  return inputs;
}

/// Each rank has readings of its own.
struct Misfit {
  static constexpr int readings = 6;

  Misfit(Link first, Link second)
      : map(random_matrix(readings, 9, 10 + world().rank())),
        potential(two_unknowns(first, second), map, Noise({1, 2, 3, 1, 2, 3}), world()) {
    potential.set_data(random_matrix(readings, 1, 20 + world().rank()).column(0));
  }

  MatrixMap map;
  ForwardPotential potential;
};

Vector random_point(int dimension, int seed) {
  return combine(Vector(dimension), 0.3, random_matrix(1, dimension, seed).values());
}

/// Compares every entry with a central difference.
void expect_gradient(Potential& potential, const Vector& z) {
  constexpr double step = 1e-6;
  Vector gradient(z.size(), NAN);
  const double value = potential.evaluate(z, gradient);
  EXPECT_EQ(potential.evaluate(z, {}), value);
  const Matrix axes = Matrix::identity(potential.dimension());
  for (int k = 0; k < axes.rows(); ++k) {
    const auto at = [&](double h) { return potential.evaluate(combine(z, h, axes.row(k)), {}); };
    EXPECT_NEAR(gradient[k], (at(step) - at(-step)) / (2 * step), 1e-7 * (1 + std::abs(value)))
        << "coordinate " << k;
  }
}

TEST(InputMap, GivesEachUnknownItsOwnCoordinatesInputsAndLink) {
  const InputMap inputs = two_unknowns(Link::exp, Link::softplus);
  EXPECT_EQ(inputs.dimension(), 5);
  EXPECT_EQ(inputs.size(), 9);
  const Vector z = random_point(5, 3);
  Vector values;
  Vector slopes;
  for (const double x : product(random_matrix(4, 3, 1), std::span(z).first(3))) {
    values.push_back(std::exp(x + 0.5));
    slopes.push_back(std::exp(x + 0.5));
  }
  for (const double x : product(random_matrix(5, 2, 2), std::span(z).last(2))) {
    values.push_back(std::log1p(std::exp(x - 1)));
    slopes.push_back(1 / (1 + std::exp(1 - x)));
  }
  EXPECT_LT(largest_difference(inputs(z), values), 1e-13);
  Vector found(9);
  inputs.slopes(values, found);
  EXPECT_LT(largest_difference(found, slopes), 1e-13);
}

TEST(InputMap, IsAffineOnlyIfEveryUnknownIs) {
  EXPECT_TRUE(two_unknowns(Link::identity, Link::identity).is_affine());
  EXPECT_FALSE(two_unknowns(Link::exp, Link::identity).is_affine());
  EXPECT_FALSE(two_unknowns(Link::identity, Link::exp).is_affine());
}

TEST(InputMap, LinearPartIsBlockDiagonal) {
  Matrix whole(9, 5);
  copy(random_matrix(4, 3, 1), whole.view().row_range(0, 4).col_range(0, 3));
  copy(random_matrix(5, 2, 2), whole.view().row_range(4, 5).col_range(3, 2));
  const InputMap inputs = two_unknowns(Link::exp, Link::identity);
  for (const int width : {1, lanes}) {
    const Matrix z = random_matrix(5, width, 3);
    const Matrix weights = random_matrix(9, width, 4);
    Matrix changes = weights;
    Matrix pulled = z;
    inputs.apply(z, changes);
    inputs.apply_transposed(weights, pulled);
    EXPECT_LT(largest_difference(changes.values(), product(whole, z).values()), 1e-13);
    EXPECT_LT(largest_difference(pulled.values(), product(whole, weights, Op::transposed).values()),
              1e-13);
  }
}

TEST(ForwardPotential, GradientMatchesFiniteDifferencesForEveryPairOfLinks) {
  int seed = 0;
  for (const Link first : {Link::identity, Link::exp, Link::softplus}) {
    for (const Link second : {Link::identity, Link::exp, Link::softplus}) {
      Misfit misfit(first, second);
      expect_gradient(misfit.potential, random_point(5, ++seed));
    }
  }
}

// Gauss-Newton's Hessian is the true one where the residual vanishes.
TEST(ForwardPotential, HessianMatchesFiniteDifferencesAtAPerfectFit) {
  Misfit misfit(Link::softplus, Link::exp);
  ForwardPotential& potential = misfit.potential;
  const Vector z = random_point(5, 1);
  const Vector direction = random_point(5, 2);
  potential.evaluate(z, {});
  potential.set_data(Vector(potential.readings().begin(), potential.readings().end()));
  const auto gradient_at = [&](double h) {
    Vector gradient(5);
    potential.evaluate(combine(z, h, direction), gradient);
    return gradient;
  };
  const Vector expected =
      combine(Vector(5), 1 / 2e-5, combine(gradient_at(1e-5), -1, gradient_at(-1e-5)));
  gradient_at(0);
  Vector found(5);
  potential.apply_hessian(z, direction, found);
  EXPECT_LT(largest_difference(found, expected), 1e-7);
}

TEST(Hierarchy, GradientMatchesFiniteDifferencesWhicheverScalesAreUnknown) {
  Misfit misfit(Link::softplus, Link::identity);
  Recorder nothing({});
  Log log;
  for (const auto& [noise, prior] :
       {std::pair(true, false), std::pair(false, true), std::pair(true, true)}) {
    SCOPED_TRACE(fmt::format("unknown noise {}, unknown prior {}", noise, prior));
    const ScalePriors priors{.noise = {noise, 0.7},
                             .prior = {prior, 1.6},
                             .observations = 1.0 * Misfit::readings * world().size()};
    const ScaledLaplace fit(misfit.potential, priors, 0.1, ProcessGrid(world(), world().size()),
                            log, ScaledLaplace::Start::at_medians(Vector(5), priors));
    Hierarchy hierarchy(misfit.potential, nothing, priors, Centring::of(fit, priors));
    const Vector z = random_point(hierarchy.dimension(), 7);
    EXPECT_LT(largest_difference(hierarchy.centred(hierarchy.uncentred(z)), z), 1e-12);
    EXPECT_EQ(hierarchy.dimension(), 5 + priors.unknowns());
    for (int seed = 0; seed < 5; ++seed)
      expect_gradient(hierarchy, random_point(hierarchy.dimension(), seed));
  }
}

}  // namespace
}  // namespace eigenbayes::detail
