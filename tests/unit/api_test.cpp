#include <gtest/gtest.h>

#include <cmath>

#include "core/replicated_matrix.hpp"
#include "eigenbayes/case.hpp"
#include "support.hpp"

namespace eigenbayes {
namespace {

/// One mode on a rod, which is read once in the middle.
Case rod(double value) {
  return {.text = R"(mesh = { shape = "interval", tolerance = 1e-8 }
                     model = { kind = "heat", conductivity = 1, time = 0.1 }
                     prior = { kind = "series", alpha = 1, modes = 1, sd = 1 }
                     data = { file = "today", sigma = 0.5 })",
          .tables = {{"today", {{"x", {0.5}}, {"value", {value}}}}}};
}

TEST(CaseApi, AnswersAfterItsCaseIsGone) {
  const Result result = run(rod(1), {.quiet = true});
  const std::array middle{0.5};
  const double g = std::sqrt(2) * std::exp(-0.1 * std::pow(std::numbers::pi, 2));
  const double gain = std::sqrt(2) * g / (g * g + 0.25);
  EXPECT_NEAR(result.forward_matrix().values.at(0), g, 1e-4);
  EXPECT_NEAR(result.basis_at(middle).values.at(0), std::sqrt(2), 1e-4);
  const Result later = result.update(std::array{3.0});
  EXPECT_NEAR(later.at(middle).at(0).values.at(0), 3 * gain, 1e-3);
  EXPECT_NEAR(result.at(middle).at(0).values.at(0), gain, 1e-3);
  EXPECT_NEAR(interpolate(later.maps().value(), middle).at(0).values.at(0), 3 * gain, 1e-3);
  EXPECT_THROW(result.at(std::array{2.0}), InputError);
  EXPECT_THROW(run(rod(NAN), {.quiet = true}), InputError);
}

TEST(SampleApi, AForwardMapInBatchesGivesTheClosedForm) {
  const Problem problem{.prior = GaussianPrior::independent({0, 0}, {1, 1}),
                        .forward =
                            [](Values u, std::span<double> sums) {
                              for (std::size_t k = 0; k < sums.size(); ++k)
                                sums[k] = u[2 * k] + u[2 * k + 1];
                            },
                        .data = {1},
                        .sigma = {0.5},
                        .takes_batches = true};
  const Posterior posterior = sample(problem, {.quiet = true});
  const double sd = std::sqrt(1 - 1 / 2.25);
  EXPECT_NEAR(posterior.mean.at(0), 1 / 2.25, 4 * sd / std::sqrt(posterior.sampler.ess_min));
  EXPECT_NEAR(posterior.sd.at(1), sd, 4 * sd / std::sqrt(posterior.sampler.ess_min));
  EXPECT_EQ(Result(posterior).chains().at("coefficients").extents.back(), 2);
}

}  // namespace

namespace detail {

TEST(ReplicatedMatrix, IsWrittenOnceOnANodeAndCopiedPrivately) {
  std::int64_t writers = 0;
  const Matrix shared = replicated_matrix(400, 300, world(), [&](std::optional<View> all) {
    writers = world().sum(std::int64_t{all ? 1 : 0});
    if (all) (*all)(399, 299) = 7;
  });
  EXPECT_EQ(writers, 1);
  Matrix own = shared;
  own(399, 299) += 1;
  world().any(false);
  EXPECT_EQ(shared(399, 299), 7);
  EXPECT_EQ(own(399, 299), 8);
}

}  // namespace detail
}  // namespace eigenbayes
