// Reading a case from TOML.

#include "config/case_file.hpp"
#include "problem/case.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

using Overrides = std::vector<std::string>;

/// The refusals below quote its line numbers.
constexpr std::string_view heat_case = R"([mesh]
shape = "interval"
[model]
kind = "heat"
conductivity = 2
time = 0.1
[prior]
alpha = 1.5
[data]
sigma = 0.05
[truth]
field = "x"
points = 10
[[functional]]
name = "total"
weight = 1
)";

CaseFile parse(const Overrides& overrides = {}, std::string_view text = heat_case) {
  return parse_case({"rod.toml", std::string(text), overrides}, Command::run);
}

// The values are those of docs/case.md.
TEST(CaseFile, FillsInTheDefaults) {
  const Case setup = *parse().setup;
  EXPECT_EQ(setup.mesh.box.upper, (Point{1, 0, 0}));
  EXPECT_EQ(setup.mesh.tolerance, 1e-4);
  EXPECT_EQ(setup.mesh.degree, std::nullopt);
  EXPECT_EQ(setup.unknowns.fields.at(0).link, Link::identity);
  EXPECT_EQ(setup.inference.method, MethodKind::conjugate);
  EXPECT_EQ(setup.inference.level, 0.95);
  EXPECT_EQ(setup.inference.seed, 0);
  EXPECT_EQ(setup.functionals.at(0).subject, Subject::field);
  const Identity some{{"model.capacity", "1"},    {"model.source", "0"},
                      {"prior.kind", "series"},   {"prior.scale", "1"},
                      {"truth.design", "grid"},   {"output.draws", "1000"},
                      {"output.keep_basis", "1"}, {"inference.checkpoint_seconds", "60"}};
  for (const auto& [key, value] : some) EXPECT_EQ(setup.settings.at(key), value) << key;
}

TEST(CaseFile, SamplesByDefaultWhereTheProblemIsNotLinear) {
  for (const char* change : {"prior.link=exp", "model={kind='poisson'}"}) {
    const Case setup = *parse({change}).setup;
    EXPECT_EQ(setup.unknowns.fields.at(0).link, Link::exp) << change;
    EXPECT_EQ(setup.inference.method, MethodKind::chains) << change;
    EXPECT_EQ(setup.inference.sampler.method, Sampler::hmc) << change;
    EXPECT_EQ(setup.inference.sampler.reference, Reference::laplace) << change;
  }
  EXPECT_EQ(parse({"inference.method=pcn"}).setup->inference.sampler.reference, Reference::prior);
}

TEST(CaseFile, OverridesReplaceAddAndReachIntoLists) {
  const CaseFile file =
      parse({"model.time=1", "model.time = pi / 4", "data.sigma=infer", "inference.method=MALA",
             "inference.steps=1e3", "functional.total.of=state", "functional.1.weight=2*x"});
  const Case& setup = *file.setup;
  EXPECT_EQ(setup.model.time, pi / 4);
  EXPECT_TRUE(setup.data.infer_sigma);
  EXPECT_EQ(setup.inference.sampler.method, Sampler::mala);
  EXPECT_EQ(setup.inference.sampler.steps, 1000);
  EXPECT_TRUE(file.has_fixed_steps);
  EXPECT_EQ(setup.functionals.at(0).subject, Subject::state);
  EXPECT_EQ(setup.functionals.at(0).weight.everywhere({3, 0, 0}), 6);
  EXPECT_EQ(setup.origin("model.time"), "--set: model.time");
  EXPECT_EQ(setup.origin("prior.alpha"), "rod.toml:8: prior.alpha");
}

TEST(CaseFile, RefusalsNameTheLineTheKeyAndTheWayOut) {
  struct Slip {
    std::string_view right, wrong;
    std::vector<std::string> message;
  };
  const std::vector<Slip> slips{
      {"alpha = 1.5", "alpah = 1.5", {"rod.toml:8: prior.alpah", "Did you mean prior.alpha?"}},
      {"alpha = 1.5", "", {"rod.toml:7: prior.alpha is missing", "smoothness"}},
      {"alpha = 1.5", "alpha = 1,5", {"rod.toml:8:", "not valid TOML"}},
      {"alpha = 1.5", "alpha = 'x'", {"rod.toml:8: prior.alpha", "one number"}},
      {"alpha = 1.5", "alpha = 1\nnu = 2", {"rod.toml:9: prior.nu does not apply"}},
      {"alpha = 1.5", "alpha = 1\nsd = 1\nscale = 1", {"rod.toml:9: prior.sd", "prior.scale"}},
      {"sigma = 0.05", "sigma = 0", {"rod.toml:10: data.sigma = 0", "above 0"}},
      {"time = 0.1", "time = nan", {"rod.toml:6: model.time", "out of range"}},
      {"points = 10", "points = 2.5", {"rod.toml:13: truth.points = 2.5", "whole"}},
      {"points = 10", "", {"rod.toml:9: data.file is missing"}},
      {"sigma = 0.05", "file = 'absent.csv'", {"rod.toml:10: data.file", "names no file"}},
      {"\"heat\"", "'wave'", {"rod.toml:4: model.kind", "heat, poisson"}},
      {"\"heat\"", "'poisson'", {"rod.toml:6: model.time does not apply"}},
      {"conductivity = 2", "conductivity = '2x'", {"rod.toml:5: model.conductivity"}},
      {"time = 0.1",
       "boundary.left = {dirichlet = 0, neumann = 1}",
       {"rod.toml:6: model.boundary.left.dirichlet", "Keep one"}},
      {"[[functional]]", "[functional]", {"rod.toml:14: functional", "double brackets"}}};
  for (const Slip& slip : slips) {
    std::string text(heat_case);
    text.replace(text.find(slip.right), slip.right.size(), slip.wrong);
    EXPECT_TRUE(is_refused([&] { parse({}, text); }, slip.message)) << slip.wrong;
  }
}

TEST(CaseFile, RefusalsOfOverridesNameTheOption) {
  const std::vector<std::pair<Overrides, std::vector<std::string>>> slips{
      {{"prior.alpha"}, {"--set prior.alpha", "KEY=VALUE"}},
      {{"inference.step=3"}, {"--set: inference.step = 3", "(0, 2]"}},
      {{"functional.other.weight=1"}, {"--set functional.other.weight=1", "no table"}},
      {{"prior.link=exp", "inference.method=conjugate"}, {"--set: inference.method", "sample"}}};
  for (const auto& slip : slips)
    EXPECT_TRUE(is_refused([&] { parse(slip.first); }, slip.second)) << slip.first.back();
}

TEST(CaseFile, SettingsIgnoreHowANumberOrADefaultIsWritten) {
  const Identity settings = parse().setup->settings;
  EXPECT_EQ(
      parse({"model.conductivity=2.0", "data.sigma=5e-2", "output.level=0.95"}).setup->settings,
      settings);
  EXPECT_NE(parse({"data.sigma=0.05000000000000001"}).setup->settings, settings);
}

TEST(CaseFile, ResolvedTextOfRandomCasesReadsBackToTheSameSettings) {
  // One of each list is taken, with a random number in place of each #.
  const std::vector<Overrides> choices{
      {"mesh.upper=#", "mesh={shape='box', upper=[#, #], cells=[2, 3]}",
       "mesh={shape='ellipse', semi_axes=[#, 1], angle=#}",
       "mesh={shape='polygon', vertices=[[0, 0], [#, 0], [0, #]], degree=2}"},
      {"model.conductivity=# + x^2", "model.capacity={'a \"b\".c'=#, 'wärme'='# * y', rest=1}",
       "model={kind='poisson', source=#}"},
      {"model.boundary.rest.neumann=#", "model.boundary={left.robin=#, rest.dirichlet='x'}"},
      {"prior.sd=#", "prior.scale=infer", "prior={kind='matern', nu=1.5, length=#, mean=#}",
       "prior={kind='regions', blocks=[2, 2], link='softplus'}"},
      {"data.sigma=#", "data.sigma=infer"},
      {"seed=4611686018427387903", "inference.method=laplace", "inference={method='pcn', ess=#}"},
      {"output.keep_basis=false", "output.section=[{from=[0], to=[#]}]", "parallel.solver=direct"}};
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed, Purpose::test_field);
    Overrides overrides;
    for (const Overrides& list : choices) {
      std::string& text = overrides.emplace_back(list[random() % list.size()]);
      for (std::size_t at = text.find('#'); at != std::string::npos; at = text.find('#'))
        text.replace(at, 1, fmt::format("{}", std::exp(8 * random.normal())));
    }
    const CaseFile first = parse(overrides);
    const std::string text = first.resolved_text({});
    const CaseFile second = parse({}, text);
    EXPECT_EQ(second.setup->settings, first.setup->settings) << text;
    EXPECT_EQ(second.resolved_text({}), text);
  }
}

TEST(CaseFile, ResolvedTextHoldsTheDefaultsAndWhatTheRunChose) {
  const std::string text = parse().resolved_text({{"prior.modes", 17}});
  EXPECT_NE(text.find("capacity = 1"), std::string::npos) << text;
  EXPECT_EQ(parse({}, text).setup->unknowns.fields.at(0).covariance->given_modes(), 17);
}

}  // namespace
}  // namespace eigenbayes::detail
