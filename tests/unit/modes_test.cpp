// Posteriors with several modes, whose weights are known.

#include "bumps.hpp"
#include "inference/method.hpp"

namespace eigenbayes::detail {
namespace {

std::vector<Bumps> all_bumps() {
  Bumps corners{"eight_corners", 3, {}};
  for (int k = 0; k < 8; ++k)
    corners.bumps.push_back(
        {(k + 1) / 36.0, {k % 2 - 0.5, k % 4 < 2 ? -1.0 : 1.0, k < 4 ? -1.0 : 1.0}, 0.05});
  return {
      {"mirrored", 1, {{0.5, {-1.5}, 0.05}, {0.5, {1.5}, 0.05}}},
      {"light_and_far", 2, {{0.95, {0, 0}, 0.1}, {0.05, {0.5, 2.5}, 0.1}}},
      {"narrow_and_wide", 2, {{0.3, {0.2, -0.5}, 0.3}, {0.7, {1, 1.5}, 0.15}}},
      {"three", 4, {{0.2, {0, 0}, 0.1}, {0.5, {1, 2}, 0.1}, {0.3, {-1, -1.5}, 0.12}}},
      {"shallow", 2, {{0.4, {-0.5}, 0.2}, {0.6, {0.6}, 0.2}}},
      corners,
      {"in_many_dimensions", 130, {{0.25, Vector(8, -0.5), 0.3}, {0.75, Vector(8, 0.8), 0.3}}},
  };
}

/// The rank-normalised ESS is no guide to a mean between modes, so the error of the mean serves.
void expect_right(const eigenbayes::Posterior& found, const Bumps& bumps) {
  const Moments exact = bumps.moments();
  const Estimate& last = found.quantities[0];
  EXPECT_TRUE(found.sampler.converged);
  EXPECT_TRUE(found.warnings.empty()) << found.warnings[0];
  const double n = std::pow(last.sd / last.diagnostics->mcse, 2);
  EXPECT_GT(n, 200);
  EXPECT_NEAR(last.mean, exact.mean, standard_errors * exact.sd / std::sqrt(n));
  EXPECT_NEAR(last.sd / exact.sd, 1,
              0.01 + standard_errors * std::sqrt((exact.kurtosis - 1) / 4 / n));
  EXPECT_NEAR(found.mean.back(), exact.mean, standard_errors * exact.sd / std::sqrt(200));
}

class Modes : public testing::TestWithParam<Bumps> {};

TEST_P(Modes, GetTheirWeightsFromEverySampler) {
  for (const SamplerOptions& sampler : std::initializer_list<SamplerOptions>{
           {.method = Sampler::hmc},
           {.method = Sampler::nuts},
           {.method = Sampler::pcn, .reference = Reference::laplace},
           {.method = Sampler::mala, .warmup = 1000}}) {
    SCOPED_TRACE(static_cast<int>(*sampler.method));
    const auto found = sample(GetParam().problem(true), {.sampler = sampler, .quiet = true});
    expect_right(found, GetParam());
    EXPECT_EQ(found.sampler.mode_weights.size(), GetParam().bumps.size());
  }
}

TEST_P(Modes, GetTheirWeightsWithoutAGradient) {
  expect_right(sample(GetParam().problem(false), {.sampler = {.warmup = 1000}, .quiet = true}),
               GetParam());
}

class BumpsPotential final : public Potential {
 public:
  explicit BumpsPotential(const Bumps& bumps) : bumps_(bumps) {}
  int dimension() const override { return bumps_.dimension; }
  double evaluate(std::span<const double> z, std::span<double> gradient) override {
    return bumps_.potential(z, gradient);
  }

 private:
  const Bumps& bumps_;
};

// Modes that overlap a little leave each other's Gaussians a little off.
TEST_P(Modes, AreMixedByLaplacesApproximation) {
  const Bumps& bumps = GetParam();
  BumpsPotential potential(bumps);
  const Likelihood likelihood{
      .potential = [&](const Vector& /*data*/) -> Potential& { return potential; }};
  Matrix row(1, bumps.dimension);
  row.values().back() = 1;
  const Quantity last = Quantity::whole(std::make_shared<DenseMap>(row, Vector(1)));
  Log log;
  const ProcessGrid grid(world(), 1);
  const auto posterior = make_method({MethodKind::laplace}, likelihood, {})->infer({}, {grid, log});
  EXPECT_TRUE(posterior->report().converged());
  EXPECT_EQ(posterior->report().mode_weights.size(), bumps.bumps.size());

  const Moments exact = bumps.moments();
  const Estimate found = posterior->marginals(last, 0.9).estimate(0, "last");
  expect_moments(found, exact, 1e-3);
  for (const auto& [quantile, probability] :
       {std::pair(found.lower, 0.05), std::pair(found.median, 0.5), std::pair(found.upper, 0.95)}) {
    double below = 0;
    for (const auto& [weight, centre, sd] : bumps.bumps)
      below += weight * normal_cdf((quantile - centre.back()) / sd);
    EXPECT_NEAR(below, probability, 1e-3);
  }
  EXPECT_NEAR(posterior->covariance(bumps.dimension)->values().back(), exact.sd * exact.sd, 2e-3);
  constexpr int draws = 2000;
  const Vector drawn = posterior->draws(last, draws).column(0);
  EXPECT_NEAR(dot(drawn, Vector(draws, 1.0 / draws)), exact.mean,
              standard_errors * exact.sd / std::sqrt(draws));
}

INSTANTIATE_TEST_SUITE_P(Mixtures, Modes, testing::ValuesIn(all_bumps()), by_name);

bool warns_of(const eigenbayes::Posterior& posterior, std::string_view words) {
  return std::ranges::any_of(posterior.warnings, [&](const std::string& warning) {
    return warning.find(words) != std::string::npos;
  });
}

/// Phi = |F(u)|^2 / 2, where `residual` gives an entry of F and adds its multiple to a gradient.
Problem least_squares(int dimension, int readings,
                      const std::function<double(int, Values, std::span<double>)>& residual) {
  return {.prior = GaussianPrior::independent(Vector(dimension), Vector(dimension, 1.0)),
          .potential_with_gradient =
              [=](Values u, std::span<double> gradient) {
                double sum = 0;
                for (int k = 0; k < readings; ++k) {
                  Vector slopes(dimension);
                  const double value = residual(k, u, slopes);
                  add_scaled(value, slopes, gradient);
                  sum += value * value / 2;
                }
                return sum;
              },
          .quantities = {{"first", [](Values u) { return u[0]; }}}};
}

/// Readings of the squares of some coordinates. The prior's mean is a saddle between their modes.
Problem squares(int count) {
  return least_squares(count, count, [](int k, Values u, std::span<double> slopes) {
    slopes[k] = 20 * u[k];
    return 10 * (u[k] * u[k] - 1);
  });
}

Problem without_gradient(Problem problem) {
  problem.potential = [both = std::exchange(problem.potential_with_gradient, {})](Values u) {
    Vector unused(u.size());
    return both(u, unused);
  };
  return problem;
}

TEST(ModeSearch, LeavesASaddleAtThePriorsMean) {
  const auto found = sample(squares(2), {.quiet = true});
  EXPECT_TRUE(found.sampler.converged);
  EXPECT_EQ(found.sampler.mode_weights.size(), 4U);
  for (const double weight : found.sampler.mode_weights)
    EXPECT_NEAR(weight, 0.25, standard_errors * std::sqrt(0.25 * 0.75 / 400));
}

TEST(ModeSearch, DropsALocalMinimumOfNoWeight) {
  const Bumps bumps{"trap", 2, {{1e-12, {0, 0.1}, 0.1}, {1, {1, 2}, 0.1}}};
  for (const bool with_gradient : {true, false}) {
    const auto found = sample(bumps.problem(with_gradient), {.quiet = true});
    expect_right(found, bumps);
    EXPECT_TRUE(found.sampler.mode_weights.empty());
  }
}

TEST(ModeSearch, TakesARingForOneMode) {
  const Problem ring = least_squares(2, 1, [](int /*k*/, Values u, std::span<double> slopes) {
    add_scaled(10, u, slopes);
    return 5 * (dot(u, u) - 2);
  });
  for (const Problem& problem : {ring, without_gradient(ring)}) {
    const auto found = sample(problem, {.quiet = true});
    EXPECT_TRUE(found.sampler.converged);
    EXPECT_TRUE(found.sampler.mode_weights.empty());
    EXPECT_NEAR(found.quantities[0].mean, 0, standard_errors / std::sqrt(400));
  }
}

TEST(ModeSearch, DoesNotClaimConvergenceWithTooManyModes) {
  const auto found = sample(squares(7), {.sampler = {.max_steps = 100}, .quiet = true});
  EXPECT_FALSE(found.sampler.converged);
  EXPECT_TRUE(warns_of(found, "more modes than"));
}

TEST(ModeSearch, DoesNotClaimConvergenceWhereScoutsDisagreeInManyDimensions) {
  const Bumps bumps{"apart", 300, {{0.5, {-1.5}, 0.1}, {0.5, {1.5}, 0.1}}};
  // One chain cannot disagree with itself.
  const RunOptions options{.sampler = {.chains = 1, .warmup = 300, .max_steps = 300},
                           .quiet = true};
  EXPECT_TRUE(warns_of(sample(bumps.problem(false), options), "separate modes"));

  const Problem valley = least_squares(
      300, 1,
      [](int /*k*/, Values u, std::span<double> /*slopes*/) { return 10 * (u[1] - u[0] * u[0]); });
  EXPECT_FALSE(warns_of(sample(without_gradient(valley), options), "separate modes"));
}

TEST(ModeSearch, AddsLittleToTheCostOfOneMode) {
  const auto curved = [](int dimension, int readings) {
    return least_squares(dimension, readings, [](int k, Values u, std::span<double> slopes) {
      const double precision = 20.0 / (1 + k);
      slopes[k] = precision * std::exp(u[k] / 4) / 4;
      return precision * (std::exp(u[k] / 4) - 1.2);
    });
  };
  for (const Problem& plain : {curved(2, 2), curved(200, 30), without_gradient(curved(10, 3))}) {
    std::int64_t calls = 0;
    Problem problem = plain;
    if (plain.potential) {
      problem.potential = [&](Values u) { return ++calls, plain.potential(u); };
    } else {
      problem.potential_with_gradient = [&](Values u, std::span<double> gradient) {
        return ++calls, plain.potential_with_gradient(u, gradient);
      };
    }
    const auto found = sample(problem, {.quiet = true, .communicator = MPI_COMM_SELF});
    EXPECT_TRUE(found.sampler.converged);
    // Laplace's Gaussian is among the calls too. Their share is larger after a brief warm-up.
    EXPECT_LT(calls, 1.25 * static_cast<double>(found.sampler.solves));
    RunOptions full{.quiet = true, .communicator = MPI_COMM_SELF};
    if (!plain.potential) full.sampler.warmup = 250;
    calls = 0;
    const auto solves = static_cast<double>(sample(problem, full).sampler.solves);
    EXPECT_LT(calls, 1.15 * solves);
  }
}

void expect_same(const eigenbayes::Posterior& a, const eigenbayes::Posterior& b) {
  EXPECT_EQ(a.quantities[0].mean, b.quantities[0].mean);
  EXPECT_EQ(a.sampler.mode_weights, b.sampler.mode_weights);
  EXPECT_EQ(a.sampler.solves, b.sampler.solves);
}

TEST(ModeMoves, DoNotDependOnTheRanksOrOnAResume) {
  const Bumps bumps = all_bumps()[3];
  for (const bool with_gradient : {true, false}) {
    const Problem problem = bumps.problem(with_gradient);
    const auto options = [](int steps) {
      return RunOptions{.sampler = {.chains = 4, .warmup = 100, .steps = steps}, .quiet = true};
    };
    RunOptions alone = options(90);
    alone.communicator = MPI_COMM_SELF;
    const auto unbroken = sample(problem, alone);
    EXPECT_EQ(unbroken.sampler.mode_weights.size(), 3U);

    const SharedFolder folder;
    for (const int steps : {37, 90}) {
      RunOptions stored = options(steps);
      stored.folder = folder / "run";
      stored.resume = true;
      const auto found = sample(problem, stored);
      if (steps == 90) expect_same(found, unbroken);
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
