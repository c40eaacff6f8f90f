// What chains do about divergences, heavy tails and quantities that are not numbers.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "closed_form.hpp"
#include "eigenbayes/eigenbayes.hpp"
#include "inference/heavy_tail.hpp"

namespace eigenbayes::detail {
namespace {

std::string all_warnings(const eigenbayes::Posterior& posterior) {
  return fmt::to_string(fmt::join(posterior.warnings, "\n"));
}

Problem flat(int dimension, std::vector<eigenbayes::Quantity> quantities) {
  return {
      .prior = GaussianPrior::independent(Vector(dimension), Vector(dimension, 1.0)),
      .potential_with_gradient = [](Values /*u*/, std::span<double> /*gradient*/) { return 0.0; },
      .quantities = std::move(quantities)};
}

/// A standard normal that a steep, smooth wall cuts off at about 1.5.
constexpr double steepness = 25;
double wall(double u) { return std::exp(steepness * (u - 1.5)); }
Problem walled() {
  Problem problem = flat(1, {{"u", [](Values u) { return u[0]; }}});
  problem.potential_with_gradient = [](Values u, std::span<double> gradient) {
    gradient[0] = steepness * wall(u[0]);
    return wall(u[0]);
  };
  return problem;
}

/// Of f(u) under the density exp(-potential(u) - u^2 / 2), by the trapezoidal rule.
Moments by_quadrature(const std::function<double(double)>& potential,
                      const std::function<double(double)>& f) {
  std::array<double, 3> sums{};
  for (int k = -12000; k <= 12000; ++k) {
    const double u = k * 1e-3;
    for (int power = 0; power < 3; ++power)
      sums[power] += std::pow(f(u), power) * std::exp(-potential(u) - u * u / 2);
  }
  const double mean = sums[1] / sums[0];
  return {mean, std::sqrt(sums[2] / sums[0] - mean * mean)};
}

TEST(Retuning, EndsTheDivergencesAndKeepsOnlyTheDrawsAfterIt) {
  const auto found = sample(walled(), {.sampler = {.ess = 4000}, .quiet = true});
  const SamplerReport& report = found.sampler;
  EXPECT_TRUE(report.converged);
  EXPECT_EQ(all_warnings(found), "");
  EXPECT_GT(report.retunings, 0);
  EXPECT_GT(report.discarded_steps, 0);
  EXPECT_LE(200 * report.divergences, report.steps * report.chains);
  expect_moments(found.quantities[0], by_quadrature(wall, std::identity()), 0);
}

TEST(Retuning, LeavesAGivenStepAlone) {
  const auto found = sample(walled(), {.sampler = {.step = 0.6}, .quiet = true});
  EXPECT_EQ(found.sampler.step, 0.6);
  EXPECT_EQ(found.sampler.retunings, 0);
  EXPECT_NE(all_warnings(found).find("diverged"), std::string::npos);
}

TEST(Retuning, IgnoresTheEdgeOfAModelsRange) {
  Problem problem = flat(1, {});
  problem.potential_with_gradient = [](Values u, std::span<double> /*gradient*/) {
    return u[0] > 1.5 ? NAN : 0.0;
  };
  const auto found = sample(problem, {.quiet = true});
  EXPECT_GT(found.sampler.divergences, 10);
  EXPECT_EQ(found.sampler.retunings, 0);
  EXPECT_TRUE(found.sampler.converged);
}

TEST(Retuning, DoesNotDependOnTheRanksOrOnAResume) {
  const Problem problem = walled();
  const auto unbroken = sample(
      problem,
      {.sampler = {.chains = 4, .steps = 300}, .quiet = true, .communicator = MPI_COMM_SELF});
  EXPECT_GT(unbroken.sampler.retunings, 0);
  const SharedFolder folder;
  eigenbayes::Posterior found;
  // The first stretch ends before any retuning, so its draws reach the folder and are discarded.
  for (const int steps : {10, 70, 300}) {
    found = sample(problem, {.sampler = {.chains = 4, .steps = steps},
                             .folder = folder / "run",
                             .resume = true,
                             .quiet = true});
  }
  EXPECT_EQ(found.quantities[0].mean, unbroken.quantities[0].mean);
  EXPECT_EQ(found.sampler.step, unbroken.sampler.step);
  EXPECT_NEAR(found.mean[0], found.quantities[0].mean, 1e-12);
}

// The estimate has the variance (1 + k)^2 / n.
TEST(HeavyTails, TheShapeOfAParetoSampleIsRecovered) {
  constexpr int count = 4000;
  for (const double shape : {-0.3, 0.2, 0.7, 1.5}) {
    Random random(1, Purpose::test_field);
    Vector excesses(count);
    for (double& excess : excesses) excess = 3 * (std::pow(random.uniform(), -shape) - 1) / shape;
    std::ranges::sort(excesses);
    EXPECT_NEAR(pareto_shape(excesses), shape, standard_errors * (1 + shape) / std::sqrt(count));
  }
}

TEST(HeavyTails, AreMarkedAndTheMedianHolds) {
  const auto found =
      sample(flat(2, {{"normal", [](Values u) { return u[0]; }},
                      {"mild", [](Values u) { return std::exp(u[0] / 3); }},
                      {"indicator", [](Values u) { return u[0] > 2.5 ? 1.0 : 0.0; }},
                      {"cauchy", [](Values u) { return u[0] / u[1]; }},
                      {"wild", [](Values u) { return -std::exp(4 * u[0]); }},
                      // A Pareto variable of shape 1/2 has a mean, but no variance.
                      {"pareto", [](Values u) { return std::pow(normal_cdf(u[0]), -0.5); }}}),
             {.sampler = {.ess = 20000}, .quiet = true});
  EXPECT_TRUE(found.sampler.converged);
  const std::vector<Estimate>& all = found.quantities;
  for (int k = 0; k < 6; ++k) {
    EXPECT_EQ(all[k].tail.sd_reliable, k < 3) << all[k].name;
    EXPECT_EQ(all[k].tail.mean_reliable, k < 3 || k == 5) << all[k].name;
  }
  const double error = standard_errors * quantile_error(0.5, 10000);
  EXPECT_NEAR(std::log(-all[4].median) / 4, 0, error);
  EXPECT_NEAR(normal_quantile(std::pow(all[5].median, -2)), 0, error);
  EXPECT_NE(all_warnings(found).find("mean and the sd unreliable for \"cauchy\", \"wild\""),
            std::string::npos);
}

// The potential levels off, so beyond u = 1 the tail is the prior's, at a height that no draw
// meets.
TEST(HeavyTails, AreMarkedWhereNoDrawShowsThem) {
  const auto potential = [](double u) { return 14 * -std::expm1(-4 * u * u); };
  const auto value = [](double u) { return std::exp(3.5 * u); };
  Problem problem = flat(1, {{"value", [&](Values u) { return value(u[0]); }},
                             {"latent", [](Values u) { return u[0]; }}});
  problem.potential_with_gradient = [&](Values u, std::span<double> gradient) {
    gradient[0] = 8 * u[0] * (14 - potential(u[0]));
    return potential(u[0]);
  };
  const auto found = sample(problem, {.quiet = true});
  EXPECT_GT(by_quadrature(potential, value).sd, 5 * found.quantities[0].sd);
  EXPECT_LT(found.quantities[0].tail.pareto_k.value_or(NAN), 0.5);
  EXPECT_FALSE(found.quantities[0].tail.mean_reliable);
  EXPECT_TRUE(found.quantities[1].tail.sd_reliable);
}

TEST(Convergence, IsNotClaimedForAQuantityThatIsNotAlwaysFinite) {
  for (const double spoilt : {double{NAN}, double{INFINITY}}) {
    const auto found =
        sample(flat(1, {{"fine", [](Values u) { return u[0]; }},
                        {"root", [=](Values u) { return u[0] > 2 ? spoilt : u[0]; }}}),
               {.quiet = true});
    EXPECT_FALSE(found.sampler.converged);
    EXPECT_NE(all_warnings(found).find("\"root\" is NaN or infinite in"), std::string::npos);
    EXPECT_LT(found.sampler.steps, 2000);
    expect_moments(found.quantities[0], {0, 1}, 0);
  }
}

// The mean of each entry has the variance 1 / ess, so their squares sum to a chi-squared variable.
TEST(Convergence, TheMeansOfAFieldMeetTheTarget) {
  constexpr int dimension = 20;
  constexpr double ess = 5e4;
  const auto found =
      sample(flat(dimension, {}),
             {.sampler = {.method = Sampler::pcn, .warmup = 100, .ess = ess}, .quiet = true});
  EXPECT_TRUE(found.sampler.converged);
  EXPECT_LT(ess * dot(found.mean, found.mean), chi_squared_upper_quantile(dimension, 1e-5));
}

}  // namespace
}  // namespace eigenbayes::detail
