// The potential of a problem with unknown numbers in its model and in its noise.

#include "inference/numbered_potential.hpp"

#include "inference/method.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int sensors = 2;  // so that a third rank has no readings
constexpr int times = 20;
constexpr int readings = sensors * times;
constexpr double largest_rate = 50;

double time_of(int row) { return 0.1 * std::floor(row / double{sensors}) + 0.001 * row * row; }

/// The readings (sensor + 1) exp(z / 2 - rate t) + level, of which the level may be absent.
class Cooling final : public NumberedMap {
 public:
  explicit Cooling(std::vector<int> rows) : rows_(std::move(rows)), slopes_(rows_.size()) {}

  bool set_numbers(std::span<const double> values) override {
    ++solves;
    rate_ = values[0];
    level_ = values.size() > 1 ? values[1] : 0;
    return rate_ <= largest_rate;
  }
  int inputs() const override { return 1; }
  int outputs() const override { return static_cast<int>(rows_.size()); }
  void evaluate(ConstView z, View values) override {
    for (int i = 0; i < outputs(); ++i) {
      slopes_[i] = (rows_[i] % sensors + 1) * std::exp(z(0, 0) / 2 - rate_ * time_of(rows_[i])) / 2;
      values(i, 0) = 2 * slopes_[i] + level_;
    }
  }
  void apply(ConstView change, View values) override {
    for (int i = 0; i < outputs(); ++i) values(i, 0) = slopes_[i] * change(0, 0);
  }
  void apply_transposed(ConstView weights, View gradient) override {
    gradient(0, 0) = dot(slopes_, weights.values());
  }
  double cost() const override { return readings; }

  int solves = 0;

 private:
  std::vector<int> rows_;
  Vector slopes_;
  double rate_ = 0;
  double level_ = 0;
};

/// The numbers are the rate and sigma, or else the rate, the level, sigma and the correlation time.
NumberedProblem cooling(const Comm& space, bool all_numbers) {
  NumberedProblem problem{.sensors = {space, {}, readings},
                          .noise = {.offset = 0.02, .correlation_time = 0.1}};
  for (int row = 0; row < readings; ++row) {
    if (row % sensors % space.size() != space.rank()) continue;
    problem.sensors.positions.push_back(row);
    problem.noise.sigma.push_back(0.04 + 0.001 * row);
    problem.noise.sensor.push_back(row % sensors);
    problem.noise.times.push_back(time_of(row));
  }
  problem.map = std::make_shared<Cooling>(problem.sensors.positions);
  problem.numbers = {{"rate", NumberPrior::log_normal(1, 2)}};
  if (all_numbers) problem.numbers.push_back({"level", NumberPrior::normal(0, 0.1)});
  problem.sigma = problem.model_numbers = static_cast<int>(problem.numbers.size());
  problem.sigma_unit = 0.05;
  problem.numbers.push_back({"sigma", NumberPrior::log_normal(0.08, 2)});
  if (all_numbers) {
    problem.correlation_time = 3;
    problem.numbers.push_back({"correlation_time", NumberPrior::uniform(0, 0.4)});
  }
  return problem;
}

/// The readings at z, plus the noise for some standard normal numbers.
Vector simulated(bool all_numbers, const Vector& z, Vector normals) {
  const NumberedProblem whole = cooling(Comm(), all_numbers);
  NumberedPotential potential(whole);
  potential.evaluate(z, {});
  Noise(whole.noise_at(whole.values(std::span(z).subspan(1)))).colour(as_writable_column(normals));
  return combine(potential.readings(), 1, normals);
}

struct AllNumbers {
  AllNumbers() { potential.set_data(simulated(true, z, random_matrix(readings, 1, 1).column(0))); }
  int solves() const { return dynamic_cast<const Cooling&>(*problem.map).solves; }

  Vector z{0.4, -0.3, 0.5, -0.6, 0.2};
  NumberedProblem problem = cooling(world(), true);
  NumberedPotential potential{problem};
  Vector gradient = Vector(z.size(), NAN);
};

TEST(NumberedPotential, HasATaylorRemainderOfSecondOrder) {
  AllNumbers one;
  const double phi = one.potential.evaluate(one.z, one.gradient);
  for (int k = 0; k < std::ssize(one.z); ++k) {
    const auto remainder = [&](double step) {
      Vector shifted = one.z;
      shifted[k] += step;
      return one.potential.evaluate(shifted, {}) - phi - step * one.gradient[k];
    };
    EXPECT_NEAR(remainder(4e-3) / remainder(2e-3), 4, 0.05) << k;
  }
}

TEST(NumberedPotential, SolvesOnceForPhiAndOnceMoreForEachOfTheModelsNumbers) {
  AllNumbers one;
  const double phi = one.potential.evaluate(one.z, {});
  EXPECT_EQ(one.solves(), 1);
  EXPECT_EQ(one.potential.evaluate(one.z, one.gradient), phi);
  one.potential.apply_hessian(one.z, one.z, one.gradient);
  EXPECT_EQ(one.solves(), 4);
}

TEST(NumberedPotential, IsInfiniteOnlyWhereTheModelFails) {
  AllNumbers one;
  const double edge = one.problem.numbers[0].prior.coordinate(largest_rate);
  one.z[1] = edge + 1e-7;
  EXPECT_EQ(one.potential.evaluate(one.z, {}), INFINITY);
  EXPECT_EQ(one.potential.evaluate(one.z, one.gradient), INFINITY);
  one.z[1] = edge - 1e-7;
  const double phi = one.potential.evaluate(one.z, one.gradient);
  EXPECT_TRUE(std::isfinite(phi + dot(one.gradient, one.gradient)));
}

// The Hessian of Phi is quadratic in the noise, so its mean over the draws +-sqrt(n) e_i is its
// expectation, which is the Fisher information.
TEST(NumberedPotential, HasTheExpectedHessian) {
  constexpr double step = 1e-4;
  AllNumbers one;
  const Vector direction{0.1, 0.2, -0.3, 1, -0.7};
  Vector expected(one.z.size());
  for (int draw = 0; draw < 2 * readings; ++draw) {
    Vector normals(readings);
    normals[draw / 2] = (draw % 2 == 0 ? 1 : -1) * std::sqrt(readings);
    one.potential.set_data(simulated(true, one.z, normals));
    for (const double side : {step, -step}) {
      one.potential.evaluate(combine(one.z, side, direction), one.gradient);
      add_scaled(0.25 / (side * readings), one.gradient, expected);
    }
  }
  Vector image(one.z.size(), NAN);
  one.potential.evaluate(one.z, one.gradient);
  one.potential.apply_hessian(one.z, direction, image);
  EXPECT_LT(largest_difference(image, expected), 2e-3);
}

/// The posterior of three coordinates, with its moments by the trapezoidal rule on one rank.
class ThreeCoordinates : public testing::Test {
 protected:
  static constexpr int dimension = 3;

  ThreeCoordinates() {
    potential.set_data(data);
    const NumberedProblem whole = cooling(Comm(), false);
    // The nodes are about one posterior sd apart, and reach six on each side.
    constexpr int nodes = 15;
    const Vector centre{0.4, -0.3, -0.6};
    const Vector spacing{0.035, 0.04, 0.15};
    double mass = 0;
    for (int node = 0; node < nodes * nodes * nodes; ++node) {
      Vector z = centre;
      for (int k = 0, rest = node; k < dimension; ++k, rest /= nodes)
        z[k] += spacing[k] * (rest % nodes - (nodes - 1) / 2.0);
      const Vector values = whole.values(std::span(z).subspan(1));
      const Noise noise(whole.noise_at(values));
      Vector residuals(readings);
      for (int row = 0; row < readings; ++row) {
        residuals[row] =
            data[row] - (row % sensors + 1) * std::exp(z[0] / 2 - values[0] * time_of(row));
      }
      noise.whiten(as_writable_column(residuals));
      const double weight =
          std::exp(-(dot(residuals, residuals) + noise.log_determinant() + dot(z, z)) / 2);
      mass += weight;
      add_scaled(weight, z, mean);
      for (int k = 0; k < dimension; ++k) sd[k] += weight * z[k] * z[k];
    }
    for (int k = 0; k < dimension; ++k) {
      mean[k] /= mass;
      sd[k] = std::sqrt(sd[k] / mass - mean[k] * mean[k]);
    }
  }

  Marginals infer(const InferenceOptions& options) {
    const Likelihood likelihood{
        .potential = [this](const Vector& /*data*/) -> Potential& { return potential; }};
    const Quantity z =
        Quantity::whole(std::make_shared<LeadingCoordinates>(dimension, Vector(dimension, 1.0)));
    const ProcessGrid grid(world(), world().size());
    Log log;
    return make_method(options, likelihood, {.stored = {{{"z", "k", dimension, dimension}, &z}}})
        ->infer(data, {grid, log, std::make_shared<MemoryArchive>(grid.ensemble)})
        ->marginals(z, std::nullopt);
  }

  Vector data = simulated(false, {0.4, -0.3, -0.6}, random_matrix(readings, 1, 2).column(0));
  NumberedPotential potential{cooling(world(), false)};
  Vector mean = Vector(dimension);
  Vector sd = Vector(dimension);
};

TEST_F(ThreeCoordinates, HamiltonianChainsAgreeWithQuadrature) {
  constexpr double ess = 1000;
  const Marginals found = infer({MethodKind::chains, {.method = Sampler::hmc, .ess = ess}});
  for (int k = 0; k < dimension; ++k) {
    EXPECT_NEAR(found.mean[k], mean[k], 4 * sd[k] / std::sqrt(ess));
    EXPECT_NEAR(found.sd[k] / sd[k], 1, 4 / std::sqrt(ess));
  }
}

// The joint mode understates log sigma by about 3 / (2 n), which is a third of its sd.
TEST_F(ThreeCoordinates, LaplaceIsNearQuadrature) {
  const Marginals found = infer({MethodKind::laplace});
  for (int k = 0; k < dimension; ++k) {
    EXPECT_NEAR(found.mean[k], mean[k], 0.5 * sd[k]);
    EXPECT_NEAR(found.sd[k] / sd[k], 1, 0.1);
  }
}

}  // namespace
}  // namespace eigenbayes::detail
