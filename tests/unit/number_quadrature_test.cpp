#include "inference/number_quadrature.hpp"

#include <cmath>
#include <numeric>

#include "support.hpp"

namespace eigenbayes::detail {
namespace {

using Numbers = std::vector<Number>;
/// Of the numbers' values.
using LogLikelihood = std::function<double(const Vector& x)>;

constexpr double dear = 1e10;

double square(double x) { return x * x; }

Vector values_at(const Numbers& numbers, std::span<const double> z) {
  Vector x(numbers.size());
  for (std::size_t j = 0; j < x.size(); ++j) x[j] = numbers[j].prior.value(z[j]);
  return x;
}

NumberQuadrature integrate(const Numbers& numbers, const LogLikelihood& likelihood,
                           double cost = dear) {
  const LogLikelihoods all = [&](ConstView z) {
    Vector found(z.rows);
    for (int i = 0; i < z.rows; ++i) found[i] = likelihood(values_at(numbers, z.row(i)));
    return found;
  };
  return {numbers, all, {.cost = cost}};
}

struct Moments {
  Vector means, sds;
  double log_evidence = 0;
};

/// The midpoint rule in z, between a pair of values for each number.
Moments brute_force(const Numbers& numbers, const LogLikelihood& likelihood,
                    const std::vector<std::pair<double, double>>& box, int points) {
  const auto size = static_cast<int>(numbers.size());
  Matrix z(size, points);
  Matrix values(size, points);
  double log_cell = 0;
  for (int j = 0; j < size; ++j) {
    const double from = std::max(numbers[j].prior.coordinate(box[j].first), -5.5);
    const double to = std::min(numbers[j].prior.coordinate(box[j].second), 5.5);
    log_cell += std::log((to - from) / points / std::sqrt(2 * pi));
    for (int i = 0; i < points; ++i) {
      z(j, i) = std::lerp(from, to, (i + 0.5) / points);
      values(j, i) = numbers[j].prior.value(z(j, i));
    }
  }
  Moments result{Vector(size), Vector(size)};
  double total = 0;
  Vector x(size);
  for (int cell = 0, cells = static_cast<int>(std::pow(points, size)); cell < cells; ++cell) {
    double height = 0;
    for (int j = 0, rest = cell; j < size; ++j, rest /= points) {
      x[j] = values(j, rest % points);
      height -= square(z(j, rest % points)) / 2;
    }
    const double weight = std::exp(height + likelihood(x));
    if (!(weight > 0)) continue;
    total += weight;
    for (int j = 0; j < size; ++j) {
      const double change = x[j] - result.means[j];
      result.means[j] += change * weight / total;
      result.sds[j] += weight * change * (x[j] - result.means[j]);
    }
  }
  for (double& sd : result.sds) sd = std::sqrt(sd / total);
  result.log_evidence = std::log(total) + log_cell;
  return result;
}

/// Checks the quadrature and its thinned nodes, and records the largest errors for the manual.
void expect_moments(const Numbers& numbers, const NumberQuadrature& found, const Moments& exact,
                    const std::string& label = "figures") {
  EXPECT_TRUE(found.converged());
  EXPECT_NEAR(found.log_evidence(), exact.log_evidence, 0.05);
  const NumberNodes nodes = found.thinned([](ConstView z) { return std::vector(z.rows, true); });
  double of_means = 0;
  double of_sds = 0;
  for (int j = 0; j < std::ssize(numbers); ++j) {
    const Estimate estimate = found.estimate(j, 0.95);
    of_means = std::max(of_means, std::abs(estimate.mean - exact.means[j]) / exact.sds[j]);
    of_sds = std::max(of_sds, std::abs(estimate.sd / exact.sds[j] - 1));
    Vector x = nodes.z.column(j);
    for (double& value : x) value = (numbers[j].prior.value(value) - estimate.mean) / estimate.sd;
    const double mean = dot(x, nodes.weights);
    for (double& value : x) value = square(value - mean);
    EXPECT_NEAR(mean, 0, 0.02) << label;
    EXPECT_NEAR(std::sqrt(dot(x, nodes.weights)), 1, 0.01) << label;
  }
  EXPECT_LT(of_means, 0.05) << label;
  EXPECT_LT(of_sds, 0.03) << label;
  testing::Test::RecordProperty(
      label, fmt::format("{} evaluations, {} nodes, means {:.3f}, sds {:.3f}, evidence {:.3f}",
                         found.evaluations(), nodes.z.rows(), of_means, of_sds,
                         std::abs(found.log_evidence() - exact.log_evidence)));
}

NumberQuadrature expect_as_brute_force(const Numbers& numbers, const LogLikelihood& likelihood,
                                       const std::vector<std::pair<double, double>>& box,
                                       int points) {
  NumberQuadrature found = integrate(numbers, likelihood);
  expect_moments(numbers, found, brute_force(numbers, likelihood, box, points));
  return found;
}

std::string sentences(const NumberQuadrature& found) {
  std::string all;
  for (const NumberAmbiguity& one : found.describe_ambiguities()) all += one.sentence;
  return all;
}

Number positive(const char* name, double median, double factor) {
  return {name, NumberPrior::log_normal(median, factor)};
}

// The logarithms x are standard normal, and A (x - t) is read as 0 with unit noise. So they are
// Gaussian with the precision I + A'A, and the values are log-normal.
TEST(NumberQuadrature, IntegratesNarrowGaussiansOfOneToSixNumbers) {
  for (int size = 1; size <= 6; ++size) {
    const Numbers numbers(size, positive("x", 1, std::numbers::e));
    Matrix a = random_matrix(size, size, size);
    for (int j = 0; j < size; ++j) {
      a(j, j) += 3;
      for (double& value : a.row(j)) value *= 300 / std::pow(3, j);
    }
    const Vector truth = random_matrix(size, 1, 10 + size).column(0);
    const auto misfit = [&](const Vector& x) {
      const Vector residual = product(a, combine(x, -1, truth));
      return dot(residual, residual) / 2;
    };
    Matrix precision = gram(a);
    const Vector pull = product(precision, truth);
    for (int j = 0; j < size; ++j) precision(j, j) += 1;
    const Matrix covariance = inverse(precision);
    const Vector mean = product(covariance, pull);
    EXPECT_TRUE(cholesky(precision));
    Moments exact{.log_evidence = -misfit(mean) - dot(mean, mean) / 2};
    for (int j = 0; j < size; ++j) {
      exact.means.push_back(std::exp(mean[j] + covariance(j, j) / 2));
      exact.sds.push_back(exact.means[j] * std::sqrt(std::expm1(covariance(j, j))));
      exact.log_evidence -= std::log(precision(j, j));
    }
    const NumberQuadrature found = integrate(numbers, [&](Vector x) {
      for (double& value : x) value = std::log(value);
      return -misfit(x);
    });
    expect_moments(numbers, found, exact, fmt::format("size_{}", size));
  }
}

/// A rod's warming, in a form that is far from linear over the priors' range.
double warming_misfit(double k, double loss, double sigma) {
  double sum = 0;
  for (const double t : {0.2, 0.5, 1.0, 2.0, 4.0}) {
    const auto model = [t](double a, double b) {
      return std::exp(-b * t - 1 / (a * t)) / std::sqrt(a);
    };
    sum += square((model(k, loss) - model(1.7, 0.4)) / sigma);
  }
  return sum / 2;
}

TEST(NumberQuadrature, NeedsFewEvaluationsForOneSharpNumber) {
  const auto found = expect_as_brute_force(
      {positive("loss", 1, 3)}, [](const Vector& x) { return -warming_misfit(1.7, x[0], 3e-4); },
      {{0.39, 0.41}}, 400);
  EXPECT_LE(found.evaluations(), 30);
  EXPECT_EQ(sentences(found), "");
}

TEST(NumberQuadrature, NeedsFewEvaluationsForTwoSharpNumbers) {
  const auto found = expect_as_brute_force(
      {positive("k", 1, 2), positive("loss", 1, 3)},
      [](const Vector& x) { return -warming_misfit(x[0], x[1], 1e-4); },
      {{1.68, 1.72}, {0.397, 0.403}}, 150);
  EXPECT_LE(found.evaluations(), 80);
}

TEST(NumberQuadrature, BearsWithNoiseInTheLikelihood) {
  const auto found = expect_as_brute_force(
      {positive("k", 1, 2), positive("loss", 1, 3)},
      [](const Vector& x) {
        return 1e-3 * std::sin(1e11 * x[0] * x[1]) - warming_misfit(x[0], x[1], 1e-4);
      },
      {{1.68, 1.72}, {0.397, 0.403}}, 150);
  EXPECT_LE(found.evaluations(), 150);
}

TEST(NumberQuadrature, FollowsTheRidgeOfARatio) {
  const auto found = expect_as_brute_force(
      {{"k", NumberPrior::normal(10, 2)}, {"c", NumberPrior::uniform(2, 8)}},
      [](const Vector& x) { return -square((x[0] / x[1] - 2.5) / 0.05) / 2; }, {{2, 20}, {2, 8}},
      400);
  EXPECT_EQ(sentences(found), "The data cannot tell k and c apart: they fix only k / c, to 2%.");
  EXPECT_GT(found.correlations()(0, 1), 0.99);
}

TEST(NumberQuadrature, FollowsABentRidge) {
  const auto found = expect_as_brute_force(
      {positive("a", 1, 2), positive("b", 1, 2)},
      [](const Vector& x) { return -square((x[0] + x[1] - 3) / 0.05) / 2; },
      {{0.03, 3.4}, {0.03, 3.4}}, 300);
  EXPECT_TRUE(sentences(found).starts_with("The data cannot tell a and b apart"))
      << sentences(found);
}

TEST(NumberQuadrature, WeighsTwoModes) {
  const auto found = expect_as_brute_force(
      {{"v", NumberPrior::normal(0.3, 1)}},
      [](const Vector& x) { return -square((x[0] * x[0] - 1) / 0.02) / 2; }, {{-1.2, 1.2}}, 2000);
  EXPECT_EQ(sentences(found), "The data allow 2 separate answers: v = 1 (65%), or v = -1 (35%).");
}

TEST(NumberQuadrature, IntegratesANumberThatIsBoundedFromOneSide) {
  const auto found = expect_as_brute_force(
      {positive("h", 1, 2)}, [](const Vector& x) { return -std::pow(x[0] / 0.8, 6); }, {{0, 3}},
      1000);
  EXPECT_EQ(sentences(found), "The data bound h only from above.");
}

/// Of 1000 white readings, for a constant k and noise with the correlation exp(-1 / time).
double white_noise_likelihood(const Vector& x) {
  const double r = std::exp(-1 / x[2]);
  const double squares = 1000 * (1 + r * r) + square((1 - r) * (x[0] - 2) / 0.01);
  return 500 - 1000 * std::log(x[1]) - 500 * std::log(1 - r * r) -
         squares / (2 * x[1] * x[1] * (1 - r * r));
}

TEST(NumberQuadrature, IntegratesWhiteNoiseWithAnUnknownCorrelationTime) {
  expect_as_brute_force({positive("k", 1, 3), positive("sigma", 3, 10), positive("time", 3, 10)},
                        white_noise_likelihood, {{1.94, 2.06}, {0.88, 1.14}, {0, 0.7}}, 50);
}

TEST(NumberQuadrature, KeepsToTheEdgesOfUniformPriors) {
  expect_as_brute_force(
      {{"a", NumberPrior::uniform(0, 1)}, {"b", NumberPrior::uniform(-1, 1)}},
      [](const Vector& x) { return -square((x[0] - 1.01) / 0.02) / 2 - square(x[0] + x[1]) / 2; },
      {{0.85, 1}, {-1, 1}}, 150);
}

TEST(NumberQuadrature, LeavesOutValuesForWhichTheModelFails) {
  expect_as_brute_force(
      {positive("k", 1, 2)},
      [](const Vector& x) { return x[0] > 1.6 ? NAN : -square((x[0] - 1.5) / 0.1) / 2; },
      {{0.9, 1.6}}, 400);
  EXPECT_THROW(integrate({positive("k", 1, 2)}, [](const Vector& /*x*/) { return NAN; }),
               ComputeError);
}

TEST(NumberQuadrature, ReturnsThePriorOfANumberThatTheDataDoNotSee) {
  const auto found = expect_as_brute_force(
      {positive("k", 5, 1.5)}, [](const Vector& /*x*/) { return 0.0; }, {{0, 1e9}}, 400);
  EXPECT_EQ(sentences(found), "The data say nothing about k.");
  const Estimate estimate = found.estimate(0, 0.95);
  EXPECT_NEAR(estimate.lower, 5 / std::pow(1.5, 1.96), 0.02 * estimate.sd);
  EXPECT_NEAR(estimate.upper, 5 * std::pow(1.5, 1.96), 0.02 * estimate.sd);
  const NumberDensity density = found.density(0);
  EXPECT_LT(largest_difference(density.posterior, density.prior),
            0.05 * std::ranges::max(density.prior));
}

TEST(NumberQuadrature, DependsOnNeitherRoundingErrorsNorTheCost) {
  const auto with = [](double error, double cost) {
    return integrate(
               {positive("k", 1, 2), positive("loss", 1, 3)},
               [error](const Vector& x) { return -warming_misfit(x[0], x[1], 1e-3) * (1 + error); },
               cost)
        .estimate(0, 0.95);
  };
  EXPECT_EQ(with(0, dear).upper, with(1e-11, 1e3).upper);
}

}  // namespace
}  // namespace eigenbayes::detail
