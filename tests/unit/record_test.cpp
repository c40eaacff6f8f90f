#include "inference/matern_process.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// Steps of 1, or if `uneven` from 0.2 to 2.7 with a gap now and then.
Vector make_knots(int count, bool uneven) {
  Random random(count, Purpose::design);
  Vector knots(count);
  for (int n = 1; n < count; ++n) {
    const double step = n % 17 == 0 ? 12 : std::exp(1 - 2.6 * random.uniform());
    knots[n] = knots[n - 1] + (uneven ? step : 1);
  }
  return knots;
}

double bessel_correlation(double nu, double distance) {
  const double s = std::sqrt(2 * nu) * std::abs(distance);
  if (s == 0 || s > 500) return s == 0 ? 1 : 0;
  return std::pow(2, 1 - nu) / std::tgamma(nu) * std::pow(s, nu) * std::cyl_bessel_k(nu, s);
}

/// The error of the covariance between the knots from `first` on, over the variance.
double covariance_error(const Vector& knots, double nu, double length, int first) {
  const double sd = 3e4;
  const MaternProcess process(knots, nu, length, sd);
  const std::array picked{first, (first + process.size()) / 2, process.size() - 1};
  Matrix block(process.size(), picked.size());
  for (int j = 0; j < block.cols(); ++j) block(picked[j], j) = 1 / (sd * sd);
  process.apply_transposed(block, block);
  process.apply(block, block);
  Vector errors;
  for (int n = first; n < process.size(); ++n) {
    for (int j = 0; j < block.cols(); ++j)
      errors.push_back(block(n, j) -
                       bessel_correlation(nu, (knots[n] - knots[picked[j]]) / length));
  }
  return largest_difference(errors, Vector(errors.size()));
}

TEST(MaternProcess, HasTheCovarianceOfTheBesselFormula) {
  for (const double nu : {0.02, 0.3, 0.5, 0.51, 1.0, 1.49, 1.5, 2.5, 3.2, 10.5, 50.0}) {
    const double tolerance = nu - std::floor(nu) == 0.5 ? 1e-10 : 1e-3;
    for (const double length : {0.1, 1.0, 12.0, 1e3, 1e5}) {
      for (const bool uneven : {false, true}) {
        EXPECT_LT(covariance_error(make_knots(60, uneven), nu, length, 0), tolerance)
            << nu << " " << length << " " << uneven;
      }
    }
  }
}

TEST(MaternProcess, StaysStationaryOnceItsGainsRepeat) {
  Vector knots(20000);
  for (std::size_t n = 0; n < knots.size(); ++n) knots[n] = 0.1 * static_cast<double>(n);
  for (const double nu : {1.0, 2.5}) {
    EXPECT_TRUE(MaternProcess(knots, nu, 10, 1).repeats(19999)) << nu;
    EXPECT_LT(covariance_error(knots, nu, 10, 19500), nu == 1 ? 1e-3 : 1e-9) << nu;
  }
}

// The variance of the sum of exp(-n^2 / (2 width^2)) cos(w n) q(n) is the integral of the spectrum,
// aliases included, against two narrow Gaussians about w and -w.
TEST(MaternProcess, HasTheSpectrumUpToTheNyquistFrequency) {
  const int half = 400;
  const double width = 45;
  for (const auto& [nu, length] :
       {std::pair{0.2, 1e5}, {0.55, 30.0}, {1.0, 1e5}, {2.0, 1e4}, {2.5, 1e3}, {7.3, 8.0}}) {
    const double rate = std::sqrt(2 * nu) / length;
    const double level = std::tgamma(nu + 0.5) / std::tgamma(nu) / std::sqrt(pi) / rate;
    const auto aliased = [&, power = nu + 0.5](double w) {
      // The aliases beyond 50 are summed as an integral.
      double sum = std::pow(101 * pi / rate, 1 - 2 * power) * rate / (pi * (2 * power - 1));
      for (int k = -50; k <= 50; ++k)
        sum += std::pow(1 + std::pow((w + 2 * pi * k) / rate, 2), -power);
      return level * sum;
    };
    const MaternProcess process(make_knots(2 * half + 1, false), nu, length, 1);
    for (const double w : {0.3, 0.7, 1.5, 3.0}) {
      Vector wave(process.size());
      for (int n = -half; n <= half; ++n)
        wave[n + half] = std::exp(-0.5 * n * n / (width * width)) * std::cos(w * n);
      process.apply_transposed(as_column(wave), as_writable_column(wave));
      double expected = 0;
      for (int k = -10; k <= 10; ++k)
        expected += pi * width / 2 * std::exp(-0.25 * k * k) * aliased(w + k / (2 * width));
      EXPECT_NEAR(dot(wave, wave) / expected, 1, 0.01) << nu << " " << w;
    }
  }
}

TEST(MaternProcess, IsCausalAndHasItsTranspose) {
  for (const double nu : {0.3, 2.2}) {
    const MaternProcess process(make_knots(30, true), nu, 4, 2);
    Matrix lower(30, 30);
    Matrix upper(30, 30);
    process.apply(Matrix::identity(30), lower);
    process.apply_transposed(Matrix::identity(30), upper);
    EXPECT_LT(largest_difference(transposed(upper).values(), lower.values()), 1e-13);
    for (int n = 0; n < 30; ++n) {
      EXPECT_GT(lower(n, n), 0);
      for (int later = n + 1; later < 30; ++later) EXPECT_EQ(lower(n, later), 0);
    }
  }
}

TEST(MaternProcess, RefusesWhatIsNoProcess) {
  EXPECT_TRUE(is_refused([] { MaternProcess({0, 1, 1}, 1.5, 1, 1); }, {"ascend"}));
  EXPECT_TRUE(is_refused([] { MaternProcess({0, 1}, 51, 1, 1); }, {"nu = 51"}));
  EXPECT_TRUE(is_refused([] { MaternProcess({0, 1}, 1, 0, 1); }, {"length = 0"}));
}

}  // namespace
}  // namespace eigenbayes::detail
