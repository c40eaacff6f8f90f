#include "evolution/step_polynomial.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Whatever the tolerance, the solves for a window grow about as 0.6 + r^(1/4), where r is the
/// ratio of its ends. In those units a further window takes 1.6, and its factorisation is worth
/// this much.
constexpr double cost_of_a_window = 1.6 + 1.2;
/// Ends the search if rounding keeps the tolerance out of reach.
constexpr int most_solves = 320;
/// The grid on which the error is measured: several points to each of its oscillations in s, and
/// times in geometric progression, at least this many and more for a wide window.
constexpr std::size_t points_per_node = 12;
constexpr int least_time_intervals = 16;
constexpr double intervals_per_e_fold = 4;

Matrix chebyshev_table(const Vector& points, int terms) {
  Matrix table(static_cast<int>(points.size()), terms);
  for (int i = 0; i < table.rows(); ++i) {
    const double x = 2 * points[i] - 1;
    for (int k = 0; k < terms; ++k) {
      table(i, k) = k == 0 ? 1 : k == 1 ? x : 2 * x * table(i, k - 1) - table(i, k - 2);
    }
  }
  return table;
}

}  // namespace

std::vector<TimeWindow> time_windows(Vector times, double widest_ratio) {
  std::erase_if(times, [](double time) { return time <= 0; });
  std::ranges::sort(times);
  std::vector<TimeWindow> windows;
  if (times.empty()) return windows;
  // Windows of equal width take the fewest solves.
  constexpr double slack = 1.01;
  const double span = std::log(slack * times.back() / times.front());
  const double ratio = std::exp(span / std::ceil(span / std::log(widest_ratio)));
  const auto is_too_late = [&](const TimeWindow& window, double time) {
    return time > ratio * window.first ||
           std::pow(time / window.first, 0.25) - std::pow(window.last / window.first, 0.25) >
               cost_of_a_window;
  };
  for (const double time : times) {
    if (windows.empty() || is_too_late(windows.back(), time)) windows.push_back({time, time});
    windows.back().last = time;
  }
  return windows;
}

// The nodes are the zeros of the next Chebyshev polynomial, stretched so that the first is s = 0.
// The factor s interpolates there, which spares a solve with the mass matrix.
StepPolynomial::StepPolynomial(double step, int solves) : step_(step) {
  const auto zero = [&](int k) { return -std::cos(std::numbers::pi * (k + 0.5) / (solves + 1)); };
  for (int k = 1; k <= solves; ++k) nodes_.push_back((zero(k) - zero(0)) / (1 - zero(0)));
  to_coefficients_ = inverse(chebyshev_table(nodes_, solves));
}

Vector StepPolynomial::interpolate(const std::function<double(double)>& function) const {
  Vector values = nodes_;
  for (double& s : values) s = function(rate(s)) / s;
  return product(to_coefficients_, values);
}

Vector StepPolynomial::decay(double time) const {
  return interpolate([time](double mu) { return std::exp(-time * mu); });
}

Vector StepPolynomial::forced(double time) const {
  Vector coefficients = interpolate([time](double mu) { return -std::expm1(-time * mu) / mu; });
  // A mode that does not decay grows for ever, so it is made exact: every polynomial is 1 at s = 1.
  coefficients[0] += time - std::accumulate(coefficients.begin(), coefficients.end(), 0.0);
  return coefficients;
}

double StepPolynomial::error(TimeWindow window) const {
  Vector grid(points_per_node * (solves() + 1));
  for (std::size_t i = 0; i < grid.size(); ++i) {
    const double angle =
        std::numbers::pi * static_cast<double>(i + 1) / static_cast<double>(grid.size());
    grid[i] = (1 - std::cos(angle)) / 2;
  }
  const Matrix table = chebyshev_table(grid, solves());
  const double ratio = window.last / window.first;
  const int intervals =
      std::max(least_time_intervals, static_cast<int>(intervals_per_e_fold * std::log(ratio)));
  double largest = 0;
  for (int k = 0; k <= (ratio > 1 ? intervals : 0); ++k) {
    const double time = window.first * std::pow(ratio, 1.0 * k / intervals);
    const Vector sums = product(table, decay(time));
    for (std::size_t i = 0; i < grid.size(); ++i) {
      largest = std::max(largest, std::abs(grid[i] * sums[i] - std::exp(-time * rate(grid[i]))));
    }
  }
  return largest;
}

StepPolynomial StepPolynomial::fit(TimeWindow window, double tolerance, double step) {
  // For one time t the best step is close to sqrt(2) t / solves (Andersson 1981). The factors
  // bracket that, more widely for a window. For a wide one, t lies three quarters of the way along
  // its logarithm.
  const double middle = std::sqrt(window.first * window.last) *
                        std::max(1.0, 0.7 * std::pow(window.last / window.first, 0.25));
  const Vector factors = step > 0                     ? Vector{0}
                         : window.last > window.first ? Vector{0.8, 1.0, 1.25, 1.55, 1.9}
                                                      : Vector{1.25, 1.32, 1.39, 1.46, 1.53, 1.6};
  for (int solves = 4;;) {
    StepPolynomial candidate(step, solves);
    double least = INFINITY;
    double best_step = step;
    for (const double factor : factors) {
      candidate.step_ = step > 0 ? step : factor * middle / solves;
      if (const double error = candidate.error(window); error < least) {
        least = error;
        best_step = candidate.step_;
      }
    }
    candidate.step_ = best_step;
    if (least <= tolerance || solves >= most_solves) return candidate;
    // A further solve gains less than a factor e^1.2, so this skips no answer by much. The last
    // term hastens a search that rounding has stalled.
    constexpr double most_log_gain = 1.5;
    solves += 1 + static_cast<int>(std::log(least / tolerance) / most_log_gain) + solves / 32;
  }
}

}  // namespace eigenbayes::detail
