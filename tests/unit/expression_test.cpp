#include "fem/expression.hpp"

#include "fem/enclosure.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

const std::vector<std::string> further{"t", "q"};

Expression parsed(const std::string& text) { return {text, "case.toml:3: key", further}; }

/// Seeded random texts of the language.
class Texts {
 public:
  explicit Texts(int seed) : random_(seed, Purpose::test_field) {}

  double between(double lower, double upper) { return std::lerp(lower, upper, random_.uniform()); }
  Point point() { return {between(-2, 2), between(-2, 2), between(-2, 2)}; }

  /// Any text in these variables, each of which is one letter.
  std::string any(std::string_view variables, int depth) {
    if (depth == 0 || below(8) == 0) {
      return below(3) > 0 ? std::string(1, variables[below(variables.size())])
                          : fmt::format("({:.2f})", between(-3, 3));
    }
    const std::string a = any(variables, depth - 1);
    const std::string b = any(variables, depth - 1);
    switch (below(7)) {
      case 0:
        return fmt::format(
            "{}({})", one_of({"abs",   "sign", "floor", "rint",  "sqrt",  "exp",  "log",  "log2",
                              "log10", "sin",  "cos",   "tan",   "asin",  "acos", "atan", "sinh",
                              "cosh",  "tanh", "asinh", "acosh", "atanh", "erf",  "-"}),
            a);
      case 1:
        return fmt::format("{}({}, {})", one_of({"min", "max", "pow", "atan2", "avg"}), a, b);
      case 2:
        return fmt::format("({})^{}", a, one_of({"2", "3", "4", "7", "-1", "-2", "0.5", "-1.5"}));
      case 3:
        return fmt::format("({} {} {})", a, one_of({"<", "<=", ">", ">=", "&&", "||"}), b);
      case 4:
        return fmt::format("({} < {} ? {} : {})", any(variables, 1), any(variables, 1), a, b);
      default:
        return fmt::format("({} {} {})", a, one_of({"+", "-", "*", "/"}), b);
    }
  }

  /// A text that can be separated into space and t.
  std::string separable(int depth) {
    std::string factor = fmt::format("(2 + sin({}))", any(one_of({"xyz", "t"}), 1));
    if (depth == 0) return factor;
    const std::string a = separable(depth - 1);
    const std::string b = separable(depth - 1);
    switch (below(5)) {
      case 0:
        return fmt::format("({} / ({} * (3 + t) * (3 + x)))", a, factor);
      case 1:
        return fmt::format("(-({} + t)^{})", factor, 2 + below(2));
      case 2:
        return fmt::format("({} ? {} : {})",
                           one_of({"x < y", "t > 0", "x < 0 && t > 0", "t < 1 || z > 0"}), a, b);
      default:
        return fmt::format("({} {} {})", a, one_of({"+", "-", "*"}), b);
    }
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  const char* one_of(const std::vector<const char*>& words) { return words[below(words.size())]; }

  Random random_;
};

bool holds(Interval range, double value) {
  const double rounding = 1e-9 * (1 + std::abs(value));
  return !std::isfinite(value) ||
         (range.lower - rounding <= value && value <= range.upper + rounding);
}

TEST(Expression, FollowsTheUsualPrecedence) {
  const std::vector<std::pair<const char*, double>> values{
      {"-x^2 + 2**3 + (y < 1 ? 10 : 20)", 24},
      {"2^-x^2", 0.0625},
      {"2^x^y", 256},
      {"6/-y*4", -8},
      {"x--y + +1", 6},
      {"1 || 0 && 0", 1},
      {"x/4 && 1", 1},
      {"x < y ? 1 : 2 + 5", 1},
      {"x > y ? 1 : x == 2 ? y != 3 ? 2 : 3 : 4", 3},
      {"(0.2 < x) < 0.5", 0},
      {"log(e) + ln(_e) + sin(pi / 2) + log2(8) + log10(100)", 8},
      {"rint(2.5) + floor(-0.5) + sign(-x) + pow(x,3)", 9},
      {"max(0,5*x) + min(x, 0, 5) + sum(1,2,3) + avg(x,y) + max(x,0.5,1)", 20.5},
      {"1.e2 + .5 + 1E-1 + 007 + 1e-400", 107.6}};
  for (const auto& [text, value] : values) EXPECT_DOUBLE_EQ(parsed(text)({2, 3, 0}), value) << text;
}

TEST(Expression, RefusesSlipsAndSaysWhatToWrite) {
  const std::vector<std::pair<std::string, std::string>> slips{
      {"1,5", "1.5"},
      {"max(x, 0,5)", "0.5"},
      {"min(1,25*x,y)", "1.25"},
      {"pow(x, 0,5)", "0.5"},
      {"0.2 < x < 0.5", "0.2 < x && x < 0.5"},
      {"x = 1 ? 2 : 3", "=="},
      {"2x", "operator"},
      {"x & y", "&&"},
      {"--x", "character 2"},
      {"exp(", "the end"},
      {"x < 1 ? 2", ":"},
      {"", "a number"},
      {"1e400", "too large"},
      {"atan2(x)", "two arguments"},
      {"sqr(x)", "Did you mean sqrt?"},
      {"T", "Did you mean t?"},
      {"w", "x, y, z, t, q"},
      {std::string(5000, '(') + "x", "nested"}};
  for (const auto& slip : slips)
    EXPECT_TRUE(is_refused([&] { parsed(slip.first); }, {"case.toml:3: key", slip.second}));
  EXPECT_THROW(Expression("t", "here"), InputError);
}

TEST(Expression, TakesALongSumAndDoesNotEchoALongerOne) {
  std::string text = "x";
  while (text.size() < 10000) text += "+y*t";
  EXPECT_EQ(parsed(text).with("t", 2)({1, 1, 0}), 5001);
  try {
    parsed(text + std::string(3000000, '1'));
    ADD_FAILURE();
  } catch (const InputError& error) {
    EXPECT_LT(std::string_view(error.what()).size(), 300U);
  }
}

TEST(Expression, KnowsItsVariablesAndFoldsThoseThatAreFixed) {
  const Expression flux = parsed("t > 3 ? q * exp(-y^2) : 0");
  EXPECT_TRUE(flux.uses("t") && flux.uses("y"));
  EXPECT_FALSE(flux.uses("x") || flux.uses("air"));
  EXPECT_TRUE(flux.with("t", 1).is_constant());
  EXPECT_TRUE(flux.with("q", 0).is_constant());
  EXPECT_FALSE(flux.with("t", 4).uses("t"));
  EXPECT_NE(flux.with("q", 1).key(), flux.with("q", 2).key());
  EXPECT_TRUE(Expression::is_free_name("air_2"));
  for (const char* name : {"x", "pi", "exp", "2a", "a b", ""})
    EXPECT_FALSE(Expression::is_free_name(name)) << name;

  Texts texts(1);
  for (int trial = 0; trial < 500; ++trial) {
    const std::string text = texts.any("xytq", 4);
    const auto [t, q, unused] = std::array<double, 3>(texts.point());
    const Point x = texts.point();
    if (const double value = parsed(text)(x, std::array{t, q}); std::isfinite(value)) {
      EXPECT_TRUE(holds(Interval::at(value), parsed(text).with("q", q).with("t", t)(x))) << text;
    }
  }
}

TEST(Expression, BoundsHoldEverySampledValue) {
  Texts texts(2);
  for (int trial = 0; trial < 3000; ++trial) {
    const std::string text = texts.any("xyzt", 1 + trial % 4);
    const Expression expression = parsed(text);
    const double size = std::pow(10, texts.between(-3, 0));
    const Point origin = texts.point();
    std::array<Point, 3> triangle{};
    for (Point& corner : triangle) corner = origin + size * texts.point();
    const Hull hull(triangle, 0);
    const double start = texts.between(-2, 2);
    const std::array times{Interval{start, start + size}};
    const Interval in_box = expression.bounds(hull.box, times).range;
    const Interval in_hull = expression.enclose(hull, times).range;
    for (int sample = 0; sample < 20; ++sample) {
      const Point x = triangle[0] + texts.between(0, 0.5) * (triangle[1] - triangle[0]) +
                      texts.between(0, 0.5) * (triangle[2] - triangle[0]);
      const double value = expression(x, std::array{texts.between(start, start + size)});
      EXPECT_TRUE(holds(in_box, value) && holds(in_hull, value)) << trial << ": " << text;
    }
  }
}

TEST(Expression, BoundsShowSwitchesAndPeaksHoweverNarrow) {
  const Box unit{{0, 0, 0}, {1, 1, 1}};
  const std::array early{Interval{0, 1}};
  for (const char* text : {"abs(x - 0.3) < 1e-12", "abs(y - 0.5)", "min(x, y)", "floor(2 * z)",
                           "sign(x - 0.1)", "t > 0.5 ? x : 0"})
    EXPECT_FALSE(parsed(text).bounds(unit, early).is_smooth) << text;
  for (const char* text : {"abs(x + 1) * max(y, -1)", "t > 2 ? floor(9 * x) : sin(x)", "3"}) {
    EXPECT_TRUE(parsed(text).bounds(unit, early).is_smooth) << text;
    EXPECT_EQ(parsed(text).bounds(unit, early).hidden, 0) << text;
  }
  const Expression::Bounds pulse = parsed("x + 5 * exp(-((t - 0.3) / 1e-9)^2)").bounds(unit, early);
  EXPECT_TRUE(pulse.is_smooth);
  EXPECT_EQ(pulse.hidden, 5);
}

TEST(Expression, SeparatedTermsSumToTheOriginal) {
  Texts texts(3);
  for (int trial = 0; trial < 300; ++trial) {
    const std::string text = texts.separable(1 + trial % 3);
    const Expression expression = parsed(text);
    const auto terms = expression.separate({"t"});
    EXPECT_TRUE(terms) << text;
    if (!terms) continue;
    const Point x = texts.point();
    const double t = texts.between(-2, 2);
    double sum = 0;
    for (const auto& [space, time] : *terms) {
      EXPECT_FALSE(space.uses("t") || time.uses("x") || time.uses("y") || time.uses("z")) << text;
      sum += space(x) * time({}, std::array{t});
    }
    if (std::isfinite(sum)) {
      EXPECT_TRUE(holds(Interval::at(sum), expression(x, std::array{t}))) << text;
    }
  }
  EXPECT_EQ(parsed("x * t + y * t + 3 + q * z").separate({"t", "q"}).value().size(), 3U);
  for (const char* text : {"sin(x - t)", "x < t ? 1 : 2", "1 / (x + t)", "(x + t)^0.5"})
    EXPECT_FALSE(parsed(text).separate({"t"})) << text;
}

TEST(Expression, FindsTheOffsetAndSlopeOfALinearVariable) {
  const Expression expression = parsed("x < 1 ? -(2 * q + t) / (1 + y^2) : 3 - q * sin(t) + q");
  const auto [offset, slope] = expression.linear_in("q").value();
  EXPECT_FALSE(offset.uses("q") || slope.uses("q"));
  Texts texts(4);
  for (int sample = 0; sample < 20; ++sample) {
    const Point x = texts.point();
    const std::array values{texts.between(-2, 2), texts.between(-2, 2)};
    EXPECT_NEAR(offset(x, values) + slope(x, values) * values[1], expression(x, values), 1e-13);
  }
  EXPECT_EQ(parsed("x").linear_in("q").value().slope({}), 0);
  for (const char* text : {"q * q", "q * (x + q)", "1 / q", "exp(q)", "q < 1 ? x : y", "abs(q)"})
    EXPECT_FALSE(parsed(text).linear_in("q")) << text;
}

}  // namespace
}  // namespace eigenbayes::detail
