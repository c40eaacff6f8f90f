// The change of coordinates under which chains sample skewed posteriors.

#include "eigenbayes/eigenbayes.hpp"
#include "inference/linear_potential.hpp"
#include "inference/target.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// Bends the first of three coordinates to the right, and the last to the left.
Warp some_warp() {
  const Vector rows{0, 0.8, 0.7, 0.6, 2, -0.5, 1, -0.4};
  return Warp(Matrix({rows.data(), 2, 4, 4}));
}

// Under a flat likelihood the target is the prior, so its density in w must integrate to one.
TEST(Warp, KeepsTheTargetsMassAndGivesItsGradient) {
  LinearPotential flat(Matrix(1, 3));
  flat.set_data(Vector(1), 0);
  Target target(flat, {Vector{0.1, 0, -0.2}, Matrix::identity(3), Matrix::identity(3)});
  target.set_warp(some_warp());
  Position at(3, true);
  constexpr double spacing = 0.2;
  double mass = 0;
  for (int i = -120; i <= 60; ++i) {
    for (int k = -60; k <= 80; ++k) {
      at.w = {i * spacing, 0, k * spacing};
      target.evaluate(at);
      mass += std::exp(-at.value - dot(at.w, at.w) / 2) * spacing * spacing / (2 * pi);
    }
  }
  EXPECT_NEAR(mass, 1, 1e-7);

  for (int seed = 0; seed < 20; ++seed) {
    at.w = random_matrix(3, 1, seed).column(0);
    target.evaluate(at);
    EXPECT_LT(largest_difference(target.standardised(target.whitened(at.w)), at.w), 1e-12);
    const Vector direction = random_matrix(3, 1, 100 + seed).column(0);
    const auto value_at = [&](double step) {
      Position moved(3);
      moved.w = combine(at.w, step, direction);
      target.evaluate(moved);
      return moved.value;
    };
    EXPECT_NEAR((value_at(1e-5) - value_at(-1e-5)) / 2e-5, dot(at.gradient, direction), 1e-7);
  }
}

double skewness(Vector values) {
  const auto count = static_cast<double>(values.size());
  add_scaled(-dot(values, Vector(values.size(), 1 / count)), Vector(values.size(), 1), values);
  double cubes = 0;
  for (const double value : values) cubes += value * value * value;
  return cubes / count / std::pow(dot(values, values) / count, 1.5);
}

TEST(Warp, FitStraightensSkewedDrawsAndLeavesNormalOnesAlone) {
  for (int seed = 0; seed < 10; ++seed) {
    Matrix draws = random_matrix(2000, 3, seed);
    EXPECT_TRUE(Warp::fit(draws).is_empty());
    for (int k = 0; k < draws.rows(); ++k) some_warp().apply(draws.row(k));
    EXPECT_GT(skewness(draws.column(0)), 1);
    const Warp fitted(Warp::fit(draws).table());
    for (int k = 0; k < draws.rows(); ++k) fitted.invert(draws.row(k));
    for (int i = 0; i < 3; ++i) EXPECT_LT(std::abs(skewness(draws.column(i))), 0.3);
  }
}

// Each of eight resistances exp(-3 u) is read as 0.2 +- 0.1, which bounds u from below only.
TEST(Warp, ChainsThatChooseOneMatchQuadrature) {
  constexpr int size = 8;
  const auto residual = [](double u) { return (std::exp(-3 * u) - 0.2) / 0.1; };
  Vector moments(3);
  for (int k = -2000; k < 8000; ++k) {
    const double u = 1e-3 * k;
    for (int power = 0; power < 3; ++power)
      moments[power] += std::pow(u, power) * std::exp(-(std::pow(residual(u), 2) + u * u) / 2);
  }
  const Problem problem{.prior = GaussianPrior::independent(Vector(size), Vector(size, 1)),
                        .potential_with_gradient =
                            [&](Values u, std::span<double> gradient) {
                              double sum = 0;
                              for (int i = 0; i < size; ++i) {
                                sum += std::pow(residual(u[i]), 2) / 2;
                                gradient[i] = -30 * std::exp(-3 * u[i]) * residual(u[i]);
                              }
                              return sum;
                            },
                        .quantities = {{"first", [](Values u) { return u[0]; }},
                                       {"square", [](Values u) { return u[1] * u[1]; }}}};
  const auto posterior = sample(problem, {.sampler = {.ess = 4000}, .quiet = true});
  EXPECT_EQ(posterior.sampler.warmup, 450);
  for (int q = 0; q < 2; ++q) {
    EXPECT_NEAR(posterior.quantities[q].mean, moments[q + 1] / moments[0],
                4 * posterior.quantities[q].diagnostics.value().mcse);
  }
}

}  // namespace
}  // namespace eigenbayes::detail
