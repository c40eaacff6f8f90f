#include <cmath>

#include "evolution/timetable.hpp"
#include "physics/time_functions.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double end_time = 10;

/// The signal of an expression in t.
std::shared_ptr<const Signal> signal_of(const std::string& text, const Vector& times = {}) {
  const Equation equation({.conductivity = Tensor(Field(1)), .initial = Field(0)});
  return TimeFunctions(equation, {}, times, end_time)
      .signal({Expression(text, "test", {"t"})}, "test");
}

struct ClosedForm {
  std::string name;
  std::string signal;
  /// The integral of exp(-rate (t - s)) g(s) from 0 to t.
  std::function<double(double rate, double t)> answer;
};

void PrintTo(const ClosedForm& form, std::ostream* out) { *out << form.name; }

double step_answer(double rate, double delay) {
  return delay <= 0 ? 0 : rate == 0 ? delay : -std::expm1(-rate * delay) / rate;
}

const std::vector<ClosedForm> closed_forms{
    {"Constant", "2", [](double rate, double t) { return 2 * step_answer(rate, t); }},
    {"JumpAtAReading", "t > 3", [](double rate, double t) { return step_answer(rate, t - 3); }},
    {"JumpJustBeforeAReading", "t >= 2.9999",
     [](double rate, double t) { return step_answer(rate, t - 2.9999); }},
    {"PulseBetweenReadings", "abs(t - 4.4) < 1e-3",
     [](double rate, double t) {
       return step_answer(rate, t - 4.399) - step_answer(rate, t - 4.401);
     }},
    {"FastWave", "cos(40 * t)", [](double rate, double t) {
       return (rate * (std::cos(40 * t) - std::exp(-rate * t)) + 40 * std::sin(40 * t)) /
              (rate * rate + 1600);
     }}};

class EverySignal : public testing::TestWithParam<ClosedForm> {};

// At rates that the rule never sampled, from none at all to far beyond its poles.
TEST_P(EverySignal, IsAnsweredToTheStatedError) {
  const Vector times{1, 2, 3, 4, 5, 7, end_time};
  const auto signal = signal_of(GetParam().signal, times);
  for (const double tolerance : {1e-4, 1e-8}) {
    const Timetable timetable({{signal}}, times, false, tolerance);
    EXPECT_LE(timetable.error(), tolerance);
    const RationalRule& rule = timetable.rule();
    Vector rates{0};
    Random random(1, Purpose::design);
    for (int k = 0; k < 300; ++k) rates.push_back(std::pow(10, 11 * random.uniform() - 3));
    const Matrix basis = rule.basis_at({rates});
    const Matrix& table = timetable.table(signal);
    double size = std::abs(signal->peak());
    double worst = 0;
    for (int i = 0; i < table.rows(); ++i) {
      for (int j = 0; j < basis.rows(); ++j) {
        const double exact = (rates[j] + rule.lags().shift) * GetParam().answer(rates[j], times[i]);
        size = std::max(size, std::abs(exact));
        worst = std::max(
            worst, std::abs(table(i, 0) + dot(basis.row(j), table.row(i).subspan(1)) - exact));
      }
    }
    EXPECT_LT(worst, 1.5 * tolerance * size) << tolerance;
  }
}

INSTANTIATE_TEST_SUITE_P(Signals, EverySignal, testing::ValuesIn(closed_forms), by_name);

TEST(Signal, FindsASmoothPulseThatNoSampleMeets) {
  const Matrix table =
      lag_table(*signal_of("exp(-((t - 4.321) / 1e-5)^2)"), {{0}, 1}, Vector{end_time});
  EXPECT_NEAR(table(0, 1) / (1e-5 * std::sqrt(std::numbers::pi)), 1, 1e-3);
}

TEST(Signal, IntegratesAFluxThatIsInfiniteAtTheStart) {
  const Matrix table = lag_table(*signal_of("1 / sqrt(t)"), {{0}, 1}, Vector{4});
  EXPECT_NEAR(table(0, 0) + table(0, 1), 4, 1e-7);
}

// A history that is a straight line is one between any knots.
TEST(LagFilter, EqualsTheTableOfTheProduct) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed, Purpose::design);
    Vector knots{0, end_time};
    for (int k = 0; k < 12; ++k) knots.push_back(end_time * random.uniform());
    std::ranges::sort(knots);
    const bool starts_steady = seed % 2 == 1;
    LagRates lags{{0, 0.03, 1, 40, 1e7}, starts_steady ? 0 : 0.7, starts_steady};
    if (seed >= 6) {
      lags.rates = {0};
      for (const double size : {0.03, 1.0, 40.0}) lags.add_pair({size, 3 * std::sqrt(size)});
    }
    const std::string factor = fmt::format("(cos(t) + (t > {}))", end_time * random.uniform());
    const Matrix table = lag_table(*signal_of(factor + " * (2 - t)"), lags, knots);
    Vector line;
    for (const double t : knots) line.push_back(2 - t);
    LagFilter(*signal_of(factor), lags, knots).run(as_column(line), [&](int knot, ConstView state) {
      for (int j = 0; j < state.rows; ++j)
        EXPECT_NEAR(state(j, 0), table(knot, j) + (j > 0 ? table(knot, 0) : 0), 1e-6) << seed;
    });
  }
}

TEST(RationalRule, NeedsTermsInProportionToTheLogarithmOfTheDelays) {
  for (const double decades : {0, 1, 2, 4, 6}) {
    const RationalRule rule(1, std::pow(10, decades), 1e-6, false);
    EXPECT_LE(rule.error(), 1e-6);
    EXPECT_LE(rule.terms(), 22 + 9 * decades) << decades;
  }
}

// At random rates inside the parabola, and not only on it.
TEST(RationalRule, FollowsAFlowWithTermsInProportionToTheRootOfItsDrift) {
  using Complex = std::complex<double>;
  constexpr double tolerance = 1e-7;
  const Vector times{0.01, 0.3, 1, 3.001, 6, end_time};
  const auto signal = signal_of("t > 3", times);
  for (const double drift : {1e-3, 1.0, 100.0, 1000.0}) {
    const Timetable timetable({{signal}}, times, false, tolerance, drift);
    const RationalRule& rule = timetable.rule();
    EXPECT_LE(timetable.error(), tolerance);
    EXPECT_LE(rule.terms(), 150 + 5.5 * std::sqrt(drift * end_time)) << drift;
    LagRates rates{{0}};
    Random random(1, Purpose::design);
    for (int k = 0; k < 300; ++k) {
      const double decay = std::pow(10, 9 * random.uniform() - 4);
      rates.add_pair({decay, std::sqrt(drift * decay) * random.uniform()});
    }
    const Matrix basis = rule.basis_at(rates);
    const auto error = [&](const Matrix& table, int i, int j, Complex exact) {
      return std::abs(table(i, 0) + dot(basis.row(j), table.row(i).subspan(1)) - stored(exact));
    };
    double worst = 0;
    for (int i = 0; i < std::ssize(times); ++i) {
      for (int j = 1; j < rates.size(); ++j) {
        const Complex rate = rates.rate(j);
        const Complex step = (1.0 - std::exp(-rate * std::max(times[i] - 3, 0.0))) / rate;
        worst = std::max({worst, error(timetable.table(nullptr), i, j, std::exp(-rate * times[i])),
                          error(timetable.table(signal), i, j, (rate + rule.lags().shift) * step) /
                              (1 + rule.lags().shift * end_time)});
      }
    }
    EXPECT_LT(worst, timetable.error()) << drift;
  }
}

}  // namespace

}  // namespace eigenbayes::detail
