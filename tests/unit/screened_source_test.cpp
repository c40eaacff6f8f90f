// The physics of screened_source.cpp, which nothing else knows of, under every method and prior.

#include "closed_form.hpp"
#include "config/study_options.hpp"
#include "results/solve.hpp"

namespace eigenbayes::detail {
namespace {

constexpr const char* case_text = R"(
mesh.shape = "interval"
data = {file = "readings.csv", sigma = 0.02}
truth.field = "6 * x"
output = {level = 0.9, draws = 10}
functional = [{name = "moment", weight = "x"}, {name = "state", weight = 1, of = "state"}]

[model]
kind = "screened_source"
screening = 4
boundary = {left.dirichlet = 1, right.dirichlet = 0}
)";

constexpr double sigma = 0.02;
constexpr double level = 0.9;
constexpr double prior_mean = 1;
const Vector positions{0.15, 0.3, 0.5, 0.65, 0.9};
const Vector values{0.8, 0.66, 0.49, 0.33, 0.12};

struct PriorCase {
  const char* name;
  const char* table;
  double (*covariance)(double x, double y);
  double slack;  ///< in posterior standard deviations, for the discretisation
};

constexpr PriorCase series{"series", "{alpha = 1, scale = 5, modes = 6, mean = 1}",
                           [](double x, double y) {
                             double sum = 0;
                             for (int j = 1; j <= 6; ++j)
                               sum += 2 * std::sin(j * pi * x) * std::sin(j * pi * y) *
                                      std::pow(5 / (j * pi), 2);
                             return sum;
                           },
                           2e-3};
constexpr PriorCase matern{"matern", "{kind = 'matern', nu = 1.5, length = 0.4, sd = 2, mean = 1}",
                           [](double x, double y) {
                             const double s = std::sqrt(3) * std::abs(x - y) / 0.4;
                             return 4 * (1 + s) * std::exp(-s);
                           },
                           2e-2};
constexpr PriorCase regions{
    "regions", "{kind = 'regions', blocks = 4, sd = 2, mean = 1}",
    [](double x, double y) { return std::floor(4 * x) == std::floor(4 * y) ? 4.0 : 0.0; }, 2e-3};

/// With k^2 the screening, u(x) = sinh(k (1 - x)) / sinh(k) + the integral of g(x, y) f(y), where
/// g = sinh(k min(x, y)) sinh(k (1 - max(x, y))) / (k sinh(k)). The integrals are by the midpoint
/// rule, on cells whose ends include every kink and jump.
struct GreensFunction {
  static constexpr int cells = 200;
  static double midpoint(int j) { return (j + 0.5) / cells; }

  GreensFunction(double screening, const PriorCase& prior) {
    const double k = std::sqrt(screening);
    forward = tabulated(static_cast<int>(positions.size()), cells, [&](int i, int j) {
      const auto [low, high] = std::minmax({positions[i], midpoint(j)});
      return std::sinh(k * low) * std::sinh(k * (1 - high)) / (k * std::sinh(k) * cells);
    });
    Vector signal = combine(values, -1, product(forward, mean));
    for (std::size_t i = 0; i < signal.size(); ++i)
      signal[i] -= std::sinh(k * (1 - positions[i])) / std::sinh(k);
    posterior.emplace(
        forward,
        tabulated(cells, cells,
                  [&](int i, int j) { return prior.covariance(midpoint(i), midpoint(j)); }),
        Vector(signal.size(), sigma), signal);
    for (int j = 0; j < cells; ++j) {
      moment.push_back(midpoint(j) / cells);
      state.push_back((1 - std::cosh(k * (midpoint(j) - 0.5)) / std::cosh(k / 2)) /
                      (k * k * cells));
    }
    state_without_source = std::tanh(k / 2) / k;
  }

  Moments of_moment() const { return posterior->of(moment, dot(moment, mean)); }
  Moments of_state() const { return posterior->of(state, state_without_source + dot(state, mean)); }

  /// How often the moment's interval covers that of f = 6 x. Over fresh noise the posterior mean is
  /// normal, with the bias (G' gain - form) . (f - mean) and the sd sigma |gain|.
  double coverage(double radius) const {
    const Vector gain = posterior->gain(moment);
    const Matrix truth =
        tabulated(1, cells, [](int /*row*/, int j) { return 6 * midpoint(j) - prior_mean; });
    const double bias = dot(gain, product(forward, truth.values())) - dot(moment, truth.values());
    const double spread = sigma * std::sqrt(dot(gain, gain));
    return normal_cdf((radius - bias) / spread) - normal_cdf((-radius - bias) / spread);
  }

  Vector mean = Vector(cells, prior_mean);
  Matrix forward;
  std::optional<ClosedForm> posterior;
  Vector moment, state;  ///< the functionals' weights on f
  double state_without_source;
};

class NewPhysics : public testing::Test {
 protected:
  NewPhysics() {
    world().on_root([&] {
      write_table(folder / "readings.csv", Sheet({{"x", positions}, {"value", values}}));
      write_file(file, case_text);
    });
  }

  static std::vector<std::string> choose(const PriorCase& prior, std::string_view method, int ess) {
    return {fmt::format("prior={}", prior.table),
            fmt::format("inference={{method='{}', ess={}}}", method, ess)};
  }

  void expect_closed_form(const PriorCase& prior, const std::vector<std::string>& overrides) {
    const Summary found =
        solve(*parse_case({file, case_text, overrides}, Command::run).setup, context).summary;
    EXPECT_EQ(found.problem.model, "screened_source");
    if (const auto& sampler = found.posterior.sampler) {
      EXPECT_TRUE(sampler->converged);
    }
    const GreensFunction exact(4, prior);
    expect_normal(found.functionals.at(0), exact.of_moment(), level, prior.slack);
    expect_normal(found.functionals.at(1), exact.of_state(), level, prior.slack);
  }

  /// The columns of a study's table, for two values of the screening.
  std::map<std::string, Vector> study(const std::vector<std::string>& overrides, int replicates) {
    const StudyResults found = run_study(
        read_study({file, {}, overrides}, "model.screening=4,25", replicates, world()).study,
        context);
    EXPECT_TRUE(found.converged);
    return {found.columns.begin(), found.columns.end()};
  }

  const SharedFolder folder;
  const std::filesystem::path file = folder / "case.toml";
  Log log;
  Context context{world(), log};
};

TEST_F(NewPhysics, MatchesItsGreensFunctionUnderEveryMethodAndPrior) {
  for (const PriorCase& prior : {series, matern, regions}) {
    for (const char* method : {"conjugate", "laplace", "pcn", "mala", "nuts", "hmc"}) {
      SCOPED_TRACE(fmt::format("{} prior, {}", prior.name, method));
      expect_closed_form(prior, choose(prior, method, 1000));
    }
  }
}

TEST_F(NewPhysics, MatchesItWithOneSolveSpreadOverAllRanksAndWithMultigrid) {
  for (const PriorCase& prior : {series, matern, regions}) {
    for (const char* solver : {"direct", "multigrid"}) {
      SCOPED_TRACE(fmt::format("{} prior, {}", prior.name, solver));
      std::vector<std::string> overrides = choose(prior, "conjugate", 1);
      overrides.push_back(
          fmt::format("parallel={{ranks_per_solve={}, solver='{}'}}", world().size(), solver));
      expect_closed_form(prior, overrides);
    }
  }
}

TEST_F(NewPhysics, StudyFindsTheRadiusAndTheCoverage) {
  const double z = normal_quantile((1 + level) / 2);
  for (const auto& [prior, method, replicates] :
       {std::tuple(series, "conjugate", 400), std::tuple(regions, "laplace", 100),
        std::tuple(matern, "hmc", 4)}) {
    SCOPED_TRACE(fmt::format("{} prior, {}", prior.name, method));
    constexpr int ess = 400;
    const auto table = study(choose(prior, method, ess), replicates);
    // A radius from chains is half the difference of two quantiles, each with a tail ESS that may
    // be half the bulk's.
    const double chance =
        std::string_view(method) == "hmc"
            ? standard_errors * quantile_error((1 + level) / 2, ess * replicates) / z
            : 0;
    for (const int row : {0, 1}) {
      const GreensFunction exact(row == 0 ? 4 : 25, prior);
      const double radius = z * exact.of_moment().sd;
      EXPECT_NEAR(table.at("moment_radius").at(row) / radius, 1, prior.slack + chance);
      EXPECT_NEAR(table.at("state_radius").at(row) / (z * exact.of_state().sd), 1,
                  prior.slack + chance);
      if (chance > 0) continue;  // so few replicates say nothing of the coverage
      const double p = exact.coverage(radius);
      EXPECT_NEAR(table.at("moment_coverage").at(row), p,
                  standard_errors * std::sqrt(p * (1 - p) / replicates) + 1.0 / replicates);
    }
  }
}

TEST_F(NewPhysics, HasItsKeysCheckedLikeAnyOther) {
  const auto parse_with = [&](const std::string& change) {
    return [&, change] { parse_case({file, case_text, {"prior.alpha=1", change}}, Command::run); };
  };
  EXPECT_TRUE(is_refused(parse_with("model.screening=0"), {"model.screening = 0", "above 0"}));
  EXPECT_TRUE(is_refused(parse_with("model.screning=1"), {"Did you mean model.screening?"}));
  EXPECT_TRUE(is_refused(parse_with("model.time=1"), {"model.time does not apply"}));
  EXPECT_TRUE(is_refused(parse_with("model.kind=poisson"), {"model.screening does not apply"}));
}

}  // namespace
}  // namespace eigenbayes::detail
