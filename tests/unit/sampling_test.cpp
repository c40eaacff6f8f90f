#include "core/statistics.hpp"
#include "eigenbayes/eigenbayes.hpp"
#include "inference/diagnostics.hpp"
#include "inference/field_record.hpp"
#include "io/table.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::array every_sampler{Sampler::pcn, Sampler::mala, Sampler::nuts, Sampler::hmc};

// The values that Stan's own tests expect, with their tolerances; see the folder's README.
TEST(Diagnostics, MatchStanOnItsBernoulliDraws) {
  const std::filesystem::path file = REFERENCE_FOLDER "/diagnostics/draws.csv";
  if (!exists(file)) GTEST_SKIP() << no_third_party_data << file;
  const Table table = read_table(file, TableRequest::numbers({"lp", "theta", "divergent"}));
  const auto chains = [&](const char* name) {
    return Matrix({table[name].values.data(), 4, 1000, 1000});
  };
  const std::map<const char*, std::array<double, 6>> expected{
      {"lp", {1.00073, 1.00035489482, 1512.7684, 1591.9707, 1335.41366787, 0.02016}},
      {"theta", {1.006789, 1.00721797217, 1407.5124, 1291.7131, 1377.5030282, 0.00323}}};
  for (const auto& [name, stan] : expected) {
    const Diagnostics found = DiagnosticsCalculator()(chains(name));
    EXPECT_NEAR(found.rhat, stan[0], 1e-5);
    EXPECT_NEAR(scale_reduction(split_chains(chains(name))), stan[1], 1e-10);
    EXPECT_NEAR(found.ess, stan[2], 1e-4);
    EXPECT_NEAR(found.ess_tail, stan[3], 1e-4);
    EXPECT_NEAR(effective_size(chains(name)), stan[4], 1e-8);
    EXPECT_NEAR(found.mcse, stan[5], 1e-4);
  }
  EXPECT_TRUE(std::isnan(DiagnosticsCalculator()(chains("divergent")).ess));
}

// An AR(1) chain has the autocorrelation time (1 + rho) / (1 - rho). Summing to a lag M of about
// three such times has a relative variance of 4 M / n (Sokal).
TEST(Diagnostics, FindTheAutocorrelationTimeOfSlowChains) {
  constexpr double rho = 0.99;
  constexpr double time = (1 + rho) / (1 - rho);
  Matrix chains = random_matrix(3, 400'000, 5);
  for (int c = 0; c < 3; ++c) {
    for (int t = 1; t < chains.cols(); ++t)
      chains(c, t) = rho * chains(c, t - 1) + std::sqrt(1 - rho * rho) * chains(c, t);
  }
  EXPECT_NEAR(1.2e6 / effective_size(chains) / time, 1, 4 * std::sqrt(12 * time / 1.2e6));
}

TEST(FieldRecord, WeighsEveryStretchOfAChainAlike) {
  FieldRecord record(1, 1, 50);
  constexpr int steps = 6400;
  for (int step = 1; step <= steps; ++step) {
    if (record.wants(step)) record.add(step, Vector{static_cast<double>(step)});
  }
  const FieldMoments moments = pool_fields({&record}, 1, 1, 50, Comm());
  EXPECT_NEAR(moments.mean[0], steps / 2.0, 64);  // half the last stride
  for (int k = 0; k < moments.snapshots.rows(); ++k)
    EXPECT_EQ(moments.snapshots(k, 0), 128 * (k + 1));
}

/// Readings of exp(u0) + u1, u0 u1 and u2.
Problem curved_problem(const std::array<double, 3>& data) {
  return {.prior = GaussianPrior::from_covariance({0.5, -1, 0},
                                                  Vector{0.3, 0.1, 0, 0.1, 0.5, 0.2, 0, 0.2, 1}),
          .potential_with_gradient = [data](Values u, std::span<double> gradient) {
            const std::array r{2 * (std::exp(u[0]) + u[1] - data[0]), 2 * (u[0] * u[1] - data[1]),
                               2 * (u[2] - data[2])};
            gradient[0] = 2 * (r[0] * std::exp(u[0]) + r[1] * u[1]);
            gradient[1] = 2 * (r[0] + r[1] * u[0]);
            gradient[2] = 2 * r[2];
            return dot(r, r) / 2;
          }};
}

// Simulation-based calibration (Talts et al. 2018): for a truth drawn from the prior, its rank
// among nearly independent posterior draws is uniform.
TEST(Samplers, PassSimulationBasedCalibration) {
  constexpr int replicates = 300;
  constexpr int draws = 7;
  for (const Sampler method : every_sampler) {
    Matrix counts(3, draws + 1);
    for (int r = world().rank(); r < replicates; r += world().size()) {
      Random random(r, Purpose::noise);
      const GaussianPrior prior = curved_problem({}).prior;
      Vector truth(3);
      prior.root(random_matrix(1, 3, r).values(), truth);
      add_scaled(1, prior.mean, truth);
      Problem problem = curved_problem({std::exp(truth[0]) + truth[1] + random.normal() / 2,
                                        truth[0] * truth[1] + random.normal() / 2,
                                        truth[2] + random.normal() / 2});
      const auto misfit = [&](Values u) {
        Vector unused(3);
        return problem.potential_with_gradient(u, unused);
      };
      problem.quantities = {
          {"first", [&](Values u) { return u[0] < truth[0] ? draws : 0; }},
          {"second", [&](Values u) { return u[1] < truth[1] ? draws : 0; }},
          {"misfit", [&](Values u) { return misfit(u) < misfit(truth) ? draws : 0; }}};
      const int thin = method >= Sampler::nuts ? 5 : 60;
      const auto posterior = sample(problem, {.sampler = {.method = method,
                                                          .chains = 1,
                                                          .warmup = 200,
                                                          .steps = draws * thin,
                                                          .thin = thin},
                                              .seed = std::uint64_t(r),
                                              .quiet = true,
                                              .communicator = MPI_COMM_SELF});
      for (int q = 0; q < 3; ++q)
        ++counts(q, static_cast<int>(std::lround(posterior.quantities[q].mean)));
    }
    world().sum_in_place(counts.values());
    constexpr double even = replicates / (draws + 1.0);
    for (int q = 0; q < 3; ++q) {
      double statistic = 0;
      for (const double count : counts.row(q)) statistic += (count - even) * (count - even) / even;
      EXPECT_LT(statistic, chi_squared_upper_quantile(draws, 1e-4))
          << static_cast<int>(method) << ", quantity " << q;
    }
  }
}

TEST(Samplers, ReturnThePriorUnderAFlatLikelihood) {
  for (const Sampler method : every_sampler) {
    const Problem problem{
        .prior = GaussianPrior::independent({3, -20}, {0.5, 4}),
        .potential_with_gradient = [](Values /*u*/, std::span<double> /*gradient*/) { return 0.0; },
        .quantities = {{"sum", [](Values u) { return u[0] + u[1]; }}}};
    const auto posterior =
        sample(problem, {.sampler = {.method = method, .ess = 4000}, .quiet = true});
    const Estimate& sum = posterior.quantities[0];
    EXPECT_TRUE(posterior.sampler.converged);
    EXPECT_NEAR(sum.mean, -17, 4 * sum.diagnostics->mcse);
    EXPECT_NEAR(sum.sd / std::sqrt(16.25), 1, 4 / std::sqrt(2 * sum.diagnostics->ess_tail));
  }
}

// A half-normal has the mean sqrt(2 / pi).
TEST(Samplers, RejectAndCountFailedSolves) {
  const Problem problem{.prior = GaussianPrior::independent({0}, {1}),
                        .potential = [](Values u) { return u[0] < 0 ? NAN : 0.0; },
                        .quantities = {{"u", [](Values u) { return u[0]; }}}};
  const auto posterior = sample(problem, {.sampler = {.ess = 4000}, .quiet = true});
  EXPECT_GT(posterior.sampler.failed_solves, posterior.sampler.solves / 4);
  EXPECT_NEAR(posterior.quantities[0].mean, std::sqrt(2 / pi),
              4 * posterior.quantities[0].diagnostics->mcse);
  EXPECT_THROW(sample(problem, {.sampler = {.method = Sampler::mala}}), InputError);
}

}  // namespace
}  // namespace eigenbayes::detail
