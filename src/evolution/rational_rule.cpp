#include "evolution/rational_rule.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Of one pole to the next. A wider ratio saves factorisations but needs more solves.
constexpr double pole_ratio = 25;
/// With L = log(1 / tolerance): the best single pole is this times L / delay (Andersson 1981), and
/// the lowest of several this times L / the longest delay, by trial.
constexpr double single_pole = 0.8;
constexpr double lowest_pole = 2;
/// One pole serves delays in this ratio without loss.
constexpr double reach_of_a_pole = 10;
/// Ends the search if rounding keeps the tolerance out of reach.
constexpr int most_terms_per_pole = 64;
/// The grid on which rates are chosen and the error is measured. It passes the poles by a factor,
/// since the outermost rates do.
constexpr double rates_per_e_fold = 24;
constexpr double beyond_the_poles = 1e5;
constexpr double delays_per_e_fold = 3;

Vector geometric(double first, double last, double per_e_fold) {
  const int steps = static_cast<int>(std::ceil(per_e_fold * std::log(last / first)));
  Vector points{first};
  for (int k = 1; k <= steps; ++k)
    points.push_back(first * std::pow(last / first, 1.0 * k / steps));
  return points;
}

// They do not depend on the shortest delay, so that rules can share factorisations.
Vector choose_poles(double shortest, double longest, double tolerance) {
  const double digits = std::ceil(-std::log(tolerance));
  const double ratios = std::log(longest / shortest / reach_of_a_pole) / std::log(pole_ratio);
  if (ratios < 0.25) return {single_pole * digits / std::sqrt(shortest * longest)};
  Vector poles{lowest_pole * digits / longest};
  for (int k = 0; k < ratios - 0.25; ++k) poles.push_back(poles.back() * pole_ratio);
  return poles;
}

/// A row for each rate, with three columns for each delay: the answers to an initial state, and, as
/// in lag_table(), to a step and a ramp. Each is relative to its own size.
Matrix answers(const Vector& rates, const Vector& delays, double shift) {
  Matrix table(static_cast<int>(rates.size()), 3 * static_cast<int>(delays.size()));
  for (int i = 0; i < table.rows(); ++i) {
    auto next = table.row(i).begin();
    for (const double delay : delays) {
      const double z = rates[i] * delay;
      const double growth = shift * delay;
      const double mean = z > 0 ? -std::expm1(-z) / z : 1;
      const double second = z > 1e-3 ? (1 - mean) / z : 0.5 - z / 6 + z * z / 24 - z * z * z / 120;
      *next++ = std::exp(-z);
      *next++ = (growth * mean - std::exp(-z)) / (1 + growth);
      *next++ = (growth * second - mean) / (1 + growth);
    }
  }
  return table;
}

double largest(std::span<const double> values) {
  double size = 0;
  for (const double value : values) size = std::max(size, std::abs(value));
  return size;
}

}  // namespace

RationalRule::RationalRule(double shortest, double longest, double tolerance, bool starts_steady)
    : poles_(choose_poles(shortest, longest, tolerance)),
      lags_{.shift = starts_steady ? 0 : poles_[0], .starts_steady = starts_steady},
      error_(INFINITY) {
  Vector grid = geometric(poles_.front() / beyond_the_poles, poles_.back() * beyond_the_poles,
                          rates_per_e_fold);
  grid[0] = 0;
  Matrix residuals = answers(grid, geometric(shortest, longest, delays_per_e_fold), lags_.shift);
  Vector basis(grid.size(), 1.0);
  const std::size_t count = poles_.size();
  while (error_ > tolerance && steps_.size() < most_terms_per_pole * count) {
    const double pole = poles_[count - 1 - steps_.size() % count];
    for (std::size_t i = 0; i < grid.size(); ++i)
      basis[i] *= (steps_.empty() ? 1 : grid[i] - lags_.rates.back()) / (grid[i] + pole);
    const auto peak = static_cast<int>(
        std::ranges::max_element(basis, {}, [](double b) { return std::abs(b); }) - basis.begin());
    steps_.push_back({pole, 1 / basis[peak], steps_.empty() ? 0 : lags_.rates.back() + pole,
                      largest(residuals.row(peak))});
    lags_.rates.push_back(grid[peak]);
    for (double& value : basis) value *= steps_.back().scale;
    const Matrix at_peak(residuals.view().row_range(peak, 1));
    multiply(as_column(basis), Op::plain, at_peak, Op::plain, residuals, -1, 1);
    error_ = largest(residuals.values());
  }
  Matrix lower = basis_at(lags_.rates);
  invert_lower(lower);
  to_coefficients_ = Matrix::identity(1 + terms());
  copy(lower, to_coefficients_.view().row_range(1, terms()).col_range(1, terms()));
}

Matrix RationalRule::coefficients(ConstView table) const {
  return product(table, to_coefficients_, Op::plain, Op::transposed);
}

Matrix RationalRule::weights(ConstView moments) const { return product(moments, to_coefficients_); }

Vector RationalRule::test_rates() const {
  Vector sorted = lags_.rates;
  std::ranges::sort(sorted);
  Vector between;
  for (std::size_t j = 1; j < sorted.size(); ++j)
    between.push_back(j == 1 ? sorted[1] / 3 : std::sqrt(sorted[j - 1] * sorted[j]));
  between.insert(between.end(), {4 * sorted.back(), 100 * sorted.back()});
  return between;
}

Matrix RationalRule::basis_at(std::span<const double> rates) const {
  Matrix table(static_cast<int>(rates.size()), terms());
  for (int i = 0; i < table.rows(); ++i) {
    double value = 1;
    for (int k = 0; k < terms(); ++k) {
      value *= steps_[k].scale * (k == 0 ? 1 : rates[i] - lags_.rates[k - 1]) /
               (rates[i] + steps_[k].pole);
      table(i, k) = value;
    }
  }
  return table;
}

}  // namespace eigenbayes::detail
