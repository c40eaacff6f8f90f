// The search for the posterior's mode, and the sketch of the Hessian there.

#include "inference/laplace.hpp"

#include "inference/linear_potential.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// Phi = |F(z) - y|^2 / 2 with F = (z0 / 0.3, (z1 - z0^2) / 0.01): a narrow, curved valley. The
/// data y = F(m) + J(m)^-T m make the slope J'(F - y) + z vanish at the given mode m.
class Valley final : public Potential {
 public:
  explicit Valley(const Vector& mode) : data_(readings(mode)) {
    add_scaled(1, product(inverse(jacobian(mode)), mode, Op::transposed), data_);
  }

  int dimension() const override { return 2; }

  double evaluate(std::span<const double> z, std::span<double> gradient) override {
    last.assign(z.begin(), z.end());
    if (fails(z)) return NAN;
    const Vector residual = combine(readings(z), -1, data_);
    if (!gradient.empty()) multiply(jacobian(z), Op::transposed, residual, gradient);
    return dot(residual, residual) / 2;
  }

  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override {
    multiply(gram(jacobian(z)), Op::plain, direction, result);
  }

  /// In standard deviations of the Gaussian about `mode`, whose precision is I + J'J.
  static double distance(const Vector& z, const Vector& mode) {
    const Vector miss = combine(z, -1, mode);
    const Vector seen = product(jacobian(mode), miss);
    return std::sqrt(dot(miss, miss) + dot(seen, seen));
  }

  std::function<bool(std::span<const double>)> fails = [](auto /*z*/) { return false; };
  Vector last;

 private:
  static Vector readings(std::span<const double> z) {
    return {z[0] / 0.3, (z[1] - z[0] * z[0]) / 0.01};
  }
  static Matrix jacobian(std::span<const double> z) {
    const Vector entries{1 / 0.3, 0, -2 * z[0] / 0.01, 1 / 0.01};
    return Matrix({entries.data(), 2, 2, 2});
  }

  Vector data_;
};

TEST(ModeFinder, FollowsACurvedValleyFromRandomStartsToItsTolerance) {
  Log log;
  for (int seed = 0; seed < 20; ++seed) {
    const Matrix random = random_matrix(2, 2, seed);
    const Vector exact = random.column(0);
    for (const double tolerance : {1e-1, 1e-4}) {
      Valley valley(exact);
      const PosteriorMode mode = find_mode(valley, random.column(1), tolerance, log);
      EXPECT_TRUE(mode.converged) << "seed " << seed;
      EXPECT_LT(Valley::distance(mode.z, exact), 2 * tolerance) << "seed " << seed;
      EXPECT_EQ(valley.last, mode.z);
      Vector gradient(2);
      EXPECT_EQ(valley.evaluate(mode.z, gradient), mode.potential);
      EXPECT_EQ(gradient, mode.gradient);
    }
  }
}

TEST(ModeFinder, BacksAwayFromFailedSolvesButCannotStartAtOne) {
  Log log;
  const Vector exact{1.5, 2};
  Valley valley(exact);
  int failures = 0;
  // The first Gauss-Newton steps run along the z0 axis, out of the valley.
  valley.fails = [&](std::span<const double> z) {
    const bool outside = z[0] * z[0] - z[1] > 0.4;
    failures += outside ? 1 : 0;
    return outside;
  };
  const PosteriorMode mode = find_mode(valley, {0, 0}, 1e-4, log);
  EXPECT_GT(failures, 0);
  EXPECT_TRUE(mode.converged);
  EXPECT_LT(Valley::distance(mode.z, exact), 2e-4);
  EXPECT_THROW(find_mode(valley, {1, 0}, 1e-4, log), ComputeError);
}

/// Phi = |diag(sqrt(c)) V z - 1|^2 / 2 for random orthonormal rows V, so that the Hessian is
/// V' diag(c) V and the mode is V' sqrt(c) / (1 + c). It counts its Hessian products.
class KnownSpectrum final : public Potential {
 public:
  /// The curvatures c fall geometrically from `largest` to `smallest`.
  KnownSpectrum(int dimension, int rank, double largest, double smallest, bool exact_hessian = true)
      : directions(random_matrix(rank, dimension, 1)), exact_hessian_(exact_hessian) {
    orthonormalise_rows(directions);
    Vector roots;
    Vector along;
    for (int k = 0; k < rank; ++k) {
      curvatures.push_back(largest * std::pow(smallest / largest, k / (rank - 1.0)));
      roots.push_back(std::sqrt(curvatures[k]));
      along.push_back(roots[k] / (1 + curvatures[k]));
    }
    mode = product(directions, along, Op::transposed);
    Matrix matrix = directions;
    scale_rows(matrix, roots);
    linear_.emplace(std::move(matrix)).set_data(Vector(rank, 1), 0);
  }

  int dimension() const override { return directions.cols(); }
  bool is_quadratic() const override { return true; }
  bool has_exact_hessian() const override { return exact_hessian_; }

  double evaluate(std::span<const double> z, std::span<double> gradient) override {
    return linear_->evaluate(z, gradient);
  }

  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override {
    ++products;
    exact_hessian_ ? linear_->apply_hessian(z, direction, result)
                   : Potential::apply_hessian(z, direction, result);
  }

  Matrix directions;
  Vector curvatures;
  Vector mode;
  std::int64_t products = 0;

 private:
  bool exact_hessian_;
  std::optional<LinearPotential> linear_;
};

TEST(ModeFinder, WorkFollowsTheInformedDirectionsAndNotTheDimension) {
  constexpr int rank = 20;
  Log log;
  for (const int dimension : {30, 3000}) {
    KnownSpectrum potential(dimension, rank, 1e8, 1e-2);
    const PosteriorMode mode = find_mode(potential, Vector(dimension), 1e-6, log);
    EXPECT_TRUE(mode.converged);
    EXPECT_LT(largest_difference(mode.z, potential.mode), 1e-7);
    EXPECT_LE(potential.products, 3 * rank);
  }
}

// Up to 128 coordinates the whole Hessian is formed, and beyond that it is sketched.
TEST(HessianSketch, FindsAKnownLowRankSpectrumOnEitherSideOfTheDenseLimit) {
  constexpr int rank = 30;
  Log log;
  for (const auto& [dimension, exact_hessian] : {std::pair(128, true), std::pair(129, true),
                                                 std::pair(1000, true), std::pair(1000, false)}) {
    SCOPED_TRACE(fmt::format("dimension {}, exact Hessian {}", dimension, exact_hessian));
    KnownSpectrum potential(dimension, rank, 1e4, 0.1, exact_hessian);
    const Laplace laplace =
        laplace_approximation(potential, Vector(dimension), 1e-3, ProcessGrid(world(), 1), log);
    EXPECT_FALSE(laplace.truncated);
    EXPECT_EQ(laplace.directions.rows(), dimension > 128 ? rank : dimension);
    double informed = 0;
    for (int k = 0; k < std::min(rank, laplace.directions.rows()); ++k) {
      EXPECT_NEAR(laplace.curvatures[k] / potential.curvatures[k], 1, 1e-4);
      EXPECT_NEAR(std::abs(dot(laplace.directions.row(k), potential.directions.row(k))), 1, 1e-6);
      informed += potential.curvatures[k] / (1 + potential.curvatures[k]);
    }
    EXPECT_NEAR(laplace.informed(), informed, 1e-4);
  }
}

// The sketch and the final cut may each leave out the tolerance, and the first is only estimated.
TEST(HessianSketch, LeavesOutAboutItsToleranceWithAboutAProductForEachDirection) {
  Log log;
  for (const double tolerance : {0.5, 1e-3}) {
    KnownSpectrum potential(600, 200, 1e3, 1e-12);
    const Laplace laplace =
        laplace_approximation(potential, potential.mode, tolerance, ProcessGrid(world(), 1), log);
    const auto sum = [](const Vector& values) { return dot(values, Vector(values.size(), 1)); };
    const double left_out = sum(potential.curvatures) - sum(laplace.curvatures);
    EXPECT_GT(left_out, tolerance / 2);
    EXPECT_LT(left_out, 3 * tolerance);
    EXPECT_LT(world().sum(potential.products), 2 * laplace.directions.rows());
  }
}

TEST(HessianSketch, CountsManySlightCurvaturesWithoutKeepingThem) {
  Log log;
  KnownSpectrum potential(1500, 700, 3, 1e-5);
  const Laplace laplace =
      laplace_approximation(potential, potential.mode, 0.04, ProcessGrid(world(), 1), log);
  EXPECT_GT(laplace.left_out, 0.2);
  EXPECT_LT(potential.curvatures[laplace.directions.rows()], 0.02);
  double log_volume = 0;
  for (const double curvature : potential.curvatures) log_volume -= std::log1p(curvature) / 2;
  EXPECT_NEAR(laplace.log_volume(), log_volume, 0.06);
}

}  // namespace
}  // namespace eigenbayes::detail
