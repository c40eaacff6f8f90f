#include "evolution/timetable.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Errors add up over a signal's changes, so the rule for one change gets this share at first.
constexpr double first_share = 0.3;
/// Each further attempt tightens the rule's tolerance or its shortest delay by this factor.
constexpr double tightening = 8;
constexpr int most_attempts = 12;
constexpr double finest_tolerance = 1e-13;
constexpr double rounding_under_flow = 1e-10;
/// A knot closer to another than this share of their mean gap adds nothing that readings could see.
constexpr double least_gap = 1e-3;

struct Miss {
  double error = 0;
  double rate = 0;
};

/// The worst difference between a signal's interpolated lags and its true ones.
Miss measure(const RationalRule& rule, const Signal& signal, const Matrix& coefficients,
             const Vector& times) {
  const LagRates tests = rule.test_rates();
  Matrix exact = lag_table(signal, tests, times);
  double size =
      std::max(std::abs(signal.peak()), tests.starts_steady ? std::abs(signal.initial()) : 0);
  for (const double value : exact.values()) size = std::max(size, std::abs(value));
  const View misses = exact.view().col_range(1, exact.cols() - 1);
  multiply(coefficients.view().col_range(1, rule.terms()), Op::plain, rule.basis_at(tests),
           Op::transposed, misses, -1, 1);
  Miss worst;
  for (int i = 0; i < misses.rows; ++i) {
    for (int j = 0; j < misses.cols; ++j) {
      if (std::abs(misses(i, j)) > worst.error * size)
        worst = {std::abs(misses(i, j)) / size, tests.rates[j]};
    }
  }
  return worst;
}

double shortest_delay(const std::vector<Timetable::Entry>& entries, const Vector& times) {
  double shortest = *std::ranges::upper_bound(times, 0.0);
  for (const auto& [signal, knots] : entries) {
    if (knots == nullptr) continue;
    const double floor = least_gap * knots->back() / static_cast<double>(knots->size());
    for (std::size_t n = 1; n < knots->size(); ++n)
      shortest = std::min(shortest, std::max((*knots)[n] - (*knots)[n - 1], floor));
  }
  return shortest;
}

}  // namespace

Timetable::Timetable(const std::vector<Entry>& entries, const Vector& times, bool starts_steady,
                     double tolerance, double drift) {
  if (!times.empty() && times.back() > 0) {
    fit_rule(entries, times, starts_steady, std::max(tolerance, 10 * finest_tolerance), drift);
  } else {
    for (const Entry& entry : entries) {
      Matrix& table = tables_[{entry.signal}] = Matrix(static_cast<int>(times.size()), 1);
      if (starts_steady) std::ranges::fill(table.values(), entry.signal->initial());
    }
  }
  LagRates lags = rule_.lags();
  lags.starts_steady = starts_steady;
  for (const Entry& entry : entries) {
    if (entry.knots != nullptr) filters_.try_emplace(entry, *entry.signal, lags, *entry.knots);
  }
  tables_[{}] = rule_.coefficients(decay_table(lags, times));
}

// A jump just before a reading, or a fast wave, shows as an error at rates beyond the rule's reach.
void Timetable::fit_rule(const std::vector<Entry>& entries, const Vector& times, bool starts_steady,
                         double tolerance, double drift) {
  double shortest = shortest_delay(entries, times);
  double for_one_change = first_share * tolerance;
  for (int attempt = 1;; ++attempt) {
    rule_ = RationalRule(shortest, times.back(), for_one_change, starts_steady, drift);
    tables_.clear();
    Miss worst{rule_.error()};
    for (const Entry& entry : entries) {
      if (tables_.contains({entry.signal})) continue;
      const Matrix& table = tables_[{entry.signal}] =
          rule_.coefficients(lag_table(*entry.signal, rule_.lags(), times));
      const Miss miss = measure(rule_, *entry.signal, table, times);
      if (miss.error > worst.error) worst = miss;
    }
    error_ = rule_.amplification() * worst.error;
    // Under a flow, a rule may take seconds, and rounding sets in sooner.
    const bool is_rounding = drift > 0 && worst.error < rounding_under_flow;
    if (error_ <= tolerance || is_rounding || attempt == most_attempts) return;
    if (worst.rate * shortest > 1) {
      shortest /= tightening;
    } else {
      for_one_change /= tightening;
    }
    if (for_one_change < finest_tolerance) return;
  }
}

}  // namespace eigenbayes::detail
