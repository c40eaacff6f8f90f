// `solve` on a case that was made in memory, with nowhere to write.

#include "results/solve.hpp"

#include "closed_form.hpp"
#include "physics/heat.hpp"
#include "priors/series.hpp"
#include "problem/case.hpp"

namespace eigenbayes::detail {
namespace {

// A rod with u(0) = 1 and u(1) = 0 starts as 1 - x + sum of c_j sqrt(2) sin(j pi x). Under the
// prior c_j has the variance (j pi)^-2, and it decays as exp(-conductivity (j pi)^2 t).
constexpr int modes = 5;
constexpr double conductivity = 0.5;
constexpr double sigma = 0.02;
constexpr double forecast_time = 0.2;
constexpr double probe = 0.37;
const Vector positions{0.1, 0.3, 0.3, 0.55, 0.7, 0.9, 0.8};
const Vector times{0.01, 0.01, 0.1, 0, 0.03, 0.01, 0.3};
const Vector values{1.02, 0.95, 0.83, 0.6, 0.41, 0.12, 0.23};

double wave(int j) { return (j + 1) * pi; }
double decay(int j, double time) { return std::exp(-conductivity * wave(j) * wave(j) * time); }
double mode(int j, double x) { return std::sqrt(2) * std::sin(wave(j) * x); }

Matrix forward() {
  return tabulated(static_cast<int>(values.size()), modes,
                   [](int i, int j) { return mode(j, positions[i]) * decay(j, times[i]); });
}

Vector signal() { return combine(combine(values, 1, positions), -1, Vector(values.size(), 1)); }

ClosedForm closed_form() {
  return {forward(),
          tabulated(modes, modes, [](int i, int j) { return i == j ? std::pow(wave(j), -2) : 0; }),
          Vector(values.size(), sigma), signal()};
}

/// The posterior of the state's integral.
Moments total_at(double time) {
  const auto integral = [&](int /*row*/, int j) {
    return j % 2 == 0 ? std::sqrt(8) / wave(j) * decay(j, time) : 0;
  };
  return closed_form().of(tabulated(1, modes, integral).values(), 0.5);
}

Case rod_case() {
  Case setup;
  setup.mesh = {
      .source = MeshOptions::Source::box, .box_dim = 1, .box = {{}, {1, 0, 0}}, .tolerance = 1e-8};
  setup.model = {heat_physics({.conductivity = Field(conductivity)}),
                 nullptr,
                 forecast_time,
                 {{{"left", BoundaryKind::dirichlet, Field(1)}, {"right"}}}};
  setup.unknowns.fields = {
      {std::make_shared<SeriesCovariance>(SeriesOptions{.alpha = 1, .modes = modes})}};
  Columns columns{{"x", positions}, {"t", times}, {"value", values}};
  for (auto& [name, column] : columns) column.push_back(name == "value" ? NAN : 0.5);
  setup.data = {TableSource("readings", Sheet(columns)), sigma};
  setup.functionals = {{"later", Field(1), Subject::state}, {"initial", Field(1)}};
  setup.output.probes = TableSource("probes", Sheet(Columns{{"x", {probe}}}));
  return setup;
}

/// Runs each test in an empty folder, which must stay untouched.
class Solve : public testing::Test {
 protected:
  Solve() {
    // Even a file that is removed again renews its folder's time.
    last_write_time(folder_.path(), last_write_time(folder_.path()) - std::chrono::hours(1));
    written_ = last_write_time(folder_.path());
    current_path(folder_.path());
  }

  ~Solve() override {
    EXPECT_TRUE(last_write_time(folder_.path()) == written_) << "a file was created";
    current_path(before_);
  }

  Case setup = rod_case();
  Log log;
  Context context{world(), log};

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  ScratchFolder folder_;
  std::filesystem::file_time_type written_;
};

/// In posterior standard deviations; the time-stepping may cost 6e-3 at the very worst.
constexpr double slack = 1e-3;

TEST_F(Solve, ReturnsTheClosedFormInEveryLayout) {
  const ClosedForm exact = closed_form();
  for (const int ranks_per_solve : std::set{1, world().size()}) {
    setup.parallel.ranks_per_solve = ranks_per_solve;
    const Results results = solve(setup, context);
    const Summary& summary = results.summary;
    EXPECT_EQ(summary.problem.observations, values.size());
    EXPECT_EQ(summary.problem.missing_observations, 1);
    EXPECT_NEAR(summary.posterior.log_evidence.value_or(NAN), exact.log_evidence(), slack);
    expect_normal(summary.functionals.at(0), total_at(forecast_time), 0.95, slack);
    expect_normal(summary.functionals.at(1), total_at(0), 0.95, slack);

    const std::map<std::string, Vector> at(results.probes.begin(), results.probes.end());
    const Matrix form = tabulated(1, modes, [](int /*row*/, int j) { return mode(j, probe); });
    expect_normal({"probe", at.at("mean")[0], at.at("sd")[0], at.at("lower")[0], at.at("upper")[0]},
                  exact.of(form.values(), 1 - probe), 0.95, slack);

    for (int j = 0; j < modes && world().is_root(); ++j) {
      const Moments coefficient = exact.of(Matrix::identity(modes).row(j));
      EXPECT_NEAR(results.array("eigenvalues").at(j) / std::pow(wave(j), 2), 1, 1e-8);
      // An eigenfunction's sign is arbitrary.
      expect_moments({"coefficient", std::abs(results.array("coefficient_mean").at(j)),
                      std::sqrt(results.array("coefficient_covariance").at(j * (modes + 1UL)))},
                     {std::abs(coefficient.mean), coefficient.sd}, slack);
    }
  }
}

TEST_F(Solve, KeepsTheDrawsOfChainsInMemory) {
  setup.inference = {MethodKind::chains, {.method = Sampler::hmc, .ess = 2000}};
  const Results results = solve(setup, context);
  const Estimate& initial = results.summary.functionals.at(1);
  EXPECT_GE(initial.diagnostics.value().ess, 2000);
  expect_normal(initial, total_at(0), 0.95, slack);

  const auto& [draws, variables] = results.chains.value();
  const int column =
      variables.at(std::ranges::find(variables, "initial", &Variable::name) - variables.begin())
          .first;
  const Matrix kept = draws.collect({column, column + 1});
  EXPECT_NEAR(dot(kept.values(), Vector(kept.cols(), 1.0 / kept.cols())), initial.mean, 1e-12);
}

TEST_F(Solve, StopsOnEveryRankWhenOneIsAsked) {
  context.stop_requested = [] { return world().rank() == world().size() - 1; };
  EXPECT_THROW(solve(setup, context), Interrupted);
}

TEST_F(Solve, RefusesABadTableByItsNameAndRow) {
  const auto refuses = [&](const Columns& columns, const std::vector<std::string>& message) {
    return is_refused(
        [&] {
          setup.data.table = TableSource("readings", Sheet(columns));
          solve(setup, context);
        },
        message);
  };
  EXPECT_TRUE(refuses({{"x", {0.5}}}, {"readings", "no column value"}));
  EXPECT_TRUE(refuses({{"x", {0.5, 0.6}}, {"value", {1}}}, {"readings", "one length"}));
  EXPECT_TRUE(refuses({{"x", {0.5, INFINITY}}, {"value", {1, 1}}}, {"readings:2: x"}));
  EXPECT_TRUE(refuses({{"x", {0.5, 1.5}}, {"value", {1, 1}}}, {"readings", "line 2", "outside"}));
}

}  // namespace
}  // namespace eigenbayes::detail
