// Every method on one linear problem, whose posterior is known.

#include "inference/method.hpp"

#include "closed_form.hpp"
#include "inference/diagnostics.hpp"
#include "inference/kernel.hpp"
#include "inference/linear_potential.hpp"
#include "inference/noise.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int readings = 14;
constexpr int dimension = 6;
constexpr int forms = 3;
constexpr double level = 0.9;
constexpr double wanted_ess = 4000;

/// y = G diag(weights) z + sigma w, of which the posterior of offsets + rows z is wanted.
struct Example {
  Example() {
    for (int i = 0; i < readings; ++i) sigma.push_back(0.6 + 0.05 * i);
    for (int j = 0; j < dimension; ++j) weights.push_back(std::pow(0.6, j));
    scaled = forward;
    scale_columns(scaled, weights);
    data = product(scaled, Vector{2, -2, 1.5, 1, -1, 0.5});
    const Matrix noise = random_matrix(readings, 1, 4);
    for (int i = 0; i < readings; ++i) data[i] += sigma[i] * noise(i, 0);
  }

  /// The posterior of z, with factors on the noise and on the prior.
  ClosedForm given(double noise, double prior) const {
    return {
        scaled,
        tabulated(dimension, dimension, [&](int i, int j) { return i == j ? prior * prior : 0; }),
        combine(Vector(readings), noise, sigma), data};
  }

  Matrix forward = random_matrix(readings, dimension, 1);
  Matrix rows = random_matrix(forms, dimension, 2);
  Vector offsets{1, -2, 0};
  Vector sigma, weights, data;
  Matrix scaled;
};

constexpr ScalePrior unknown_noise{.unknown = true, .median = 2, .unit = 0.25};
constexpr ScalePrior unknown_prior{.unknown = true, .median = 0.5, .unit = 3};

/// The moments of a mixture of normal distributions.
class MomentSum {
 public:
  void add(double weight, const Moments& part) {
    const double m = part.mean;
    const double v = part.sd * part.sd;
    add_scaled(weight,
               Vector{1, m, m * m + v, m * (m * m + 3 * v), m * m * (m * m + 6 * v) + 3 * v * v},
               powers_);
  }

  Moments moments() const {
    const Vector e = combine(Vector(5), 1 / powers_[0], powers_);
    const double m = e[1];
    const double variance = e[2] - m * m;
    return {m, std::sqrt(variance),
            (e[4] - 4 * m * e[3] + 6 * m * m * e[2] - 3 * m * m * m * m) / (variance * variance)};
  }

 private:
  Vector powers_ = Vector(5);
};

struct Marginalised {
  std::array<MomentSum, forms> entries;
  std::vector<MomentSum> scales;
  double evidence = 0;
};

/// Integrates the closed form over the factors' log-normal priors, by the trapezoidal rule.
Marginalised marginalise(const Example& example, const ScalePriors& priors) {
  // In prior standard deviations from the median. The posterior's are 0.09 or more. The data rule
  // out a small noise, but never a small prior.
  constexpr double step = 0.06;
  const auto rule = [](const ScalePrior& law, double from, double to) {
    std::vector<std::pair<double, double>> nodes;
    for (int k = 0; from + k * step <= to && law.unknown; ++k) {
      const double t = from + k * step;
      nodes.emplace_back(law.median * std::pow(10, t),
                         step * std::exp(-t * t / 2) / std::sqrt(2 * pi));
    }
    if (!law.unknown) nodes.emplace_back(1, 1);
    return nodes;
  };
  Marginalised sum{.scales = std::vector<MomentSum>(priors.unknowns())};
  for (const auto& [noise, noise_mass] : rule(priors.noise, -1, 1)) {
    for (const auto& [prior, prior_mass] : rule(priors.prior, -5, 2.5)) {
      const ClosedForm exact = example.given(noise, prior);
      const double weight = noise_mass * prior_mass * std::exp(exact.log_evidence());
      sum.evidence += weight;
      for (int k = 0; k < forms; ++k)
        sum.entries[k].add(weight, exact.of(example.rows.row(k), example.offsets[k]));
      if (priors.noise.unknown) sum.scales.front().add(weight, {priors.noise.unit * noise});
      if (priors.prior.unknown) sum.scales.back().add(weight, {priors.prior.unit * prior});
    }
  }
  return sum;
}

struct MethodCase {
  std::string name;
  InferenceOptions options;
  bool has_matrix = false;
};

void PrintTo(const MethodCase& method, std::ostream* out) { *out << method.name; }

std::vector<MethodCase> all_methods() {
  std::vector<MethodCase> methods{{"conjugate", {MethodKind::conjugate}, true},
                                  {"conjugate_by_laplace", {MethodKind::conjugate}},
                                  {"laplace", {MethodKind::laplace}}};
  int number = 0;
  for (const SamplerTraits& traits : all_samplers()) {
    const auto sampler = static_cast<Sampler>(number++);
    for (const auto& [name, reference] :
         {std::pair("prior", Reference::prior), std::pair("laplace", Reference::laplace)}) {
      methods.push_back(
          {fmt::format("{}_about_{}", traits.name, name),
           {MethodKind::chains, {.method = sampler, .reference = reference, .ess = wanted_ess}}});
    }
  }
  return methods;
}

class EveryMethod : public testing::TestWithParam<MethodCase> {
 protected:
  EveryMethod() {
    options.level = level;
    const Noise noise(example.sigma);
    Matrix whitened = example.scaled;
    noise.whiten(whitened);
    potential_.emplace(std::move(whitened));
    priors = {.observations = readings,
              .log_normalisation = -(noise.log_determinant() + readings * std::log(2 * pi)) / 2};
    likelihood_.scale_priors = [this](const Vector& /*data*/) { return priors; };
    likelihood_.potential = [this, noise](Vector data) -> Potential& {
      noise.whiten(as_writable_column(data));
      potential_->set_data(std::move(data), 0);
      return *potential_;
    };
    if (!GetParam().has_matrix) return;
    const Range mine = world().share(readings);
    likelihood_.linear_data = [mine](const Vector& all) {
      return Vector(all.begin() + mine.begin, all.begin() + mine.end);
    };
    likelihood_.linear = {
        world(), example.forward.view().row_range(static_cast<int>(mine.begin), mine.size()),
        example.weights, likelihood_.linear_data(example.sigma)};
  }

  bool samples() const { return options.method == MethodKind::chains; }

  std::unique_ptr<Posterior> infer(const Vector& data, int replicate = 0) {
    if (!method_) {
      method_ = make_method(options, likelihood_,
                            {.stored = {{{"forms", "form", forms, forms}, &stored}},
                             .averaged = {&averaged},
                             .has_snapshots = true});
    }
    return method_->infer(
        data, {grid_, log_, std::make_shared<MemoryArchive>(grid_.ensemble), replicate});
  }

  /// Bounds the Monte Carlo error, which otherwise could excuse any answer.
  void expect_converged(const Posterior& posterior) const {
    const std::optional<SamplerReport>& report = posterior.report().sampler;
    EXPECT_EQ(report.has_value(), samples());
    if (!report) return;
    EXPECT_TRUE(report->converged);
    EXPECT_GE(report->ess_min, options.sampler.ess);
  }

  const Example example;
  // Chains keep every draw of the first, and running moments and some snapshots of the second.
  const Quantity stored =
      Quantity::whole(std::make_shared<DenseMap>(example.rows, example.offsets));
  const Quantity averaged = stored;
  InferenceOptions options = GetParam().options;
  ScalePriors priors;

 private:
  ProcessGrid grid_{world(), 1};
  Log log_;
  std::optional<LinearPotential> potential_;
  Likelihood likelihood_;
  std::unique_ptr<Method> method_;
};

TEST_P(EveryMethod, RecoversTheLinearGaussianPosterior) {
  const ClosedForm exact = example.given(1, 1);
  const auto posterior = infer(example.data);
  expect_converged(*posterior);
  const Marginals found = posterior->marginals(stored, level);
  const Marginals field = posterior->marginals(averaged, std::nullopt);
  const Matrix draws = posterior->draws(averaged, options.draws);
  const bool has_draws = !samples() || world().is_root();  // chains pool theirs in the first group
  EXPECT_EQ(draws.rows(), has_draws ? options.draws : 0);
  for (int k = 0; k < forms; ++k) {
    const Moments moments = exact.of(example.rows.row(k), example.offsets[k]);
    Estimate estimate = found.estimate(k, "marginal");
    expect_normal(estimate, moments, level, 1e-8);
    EXPECT_NEAR(posterior->mean(stored)[k], estimate.mean, 1e-12);

    // A subset of n draws adds its own variance, 1 / n, to that of the chains.
    const double n = 1 / (1.0 / options.draws + (samples() ? 1 / wanted_ess : 0));
    const Diagnostics subset{.ess = n, .ess_tail = n};
    estimate = {"field", field.mean[k], field.sd[k]};
    if (samples()) estimate.diagnostics = subset;
    expect_moments(estimate, moments, 1e-8);

    if (!has_draws) continue;
    estimate = summarise(draws.column(k), level);
    estimate.name = "draws";
    estimate.diagnostics = subset;
    expect_normal(estimate, moments, level, 0);
  }
  if (samples()) return;
  EXPECT_NEAR(posterior->report().log_evidence.value_or(NAN), exact.log_evidence(), 1e-8);
}

TEST_P(EveryMethod, IntegratesOverUnknownScales) {
  options.sampler.ess = wanted_ess / 4;
  for (const auto& [noise, prior] :
       {std::pair(unknown_noise, ScalePrior()), std::pair(ScalePrior(), unknown_prior),
        std::pair(unknown_noise, unknown_prior)}) {
    SCOPED_TRACE(fmt::format("unknown noise {}, unknown prior {}", noise.unknown, prior.unknown));
    priors.noise = noise;
    priors.prior = prior;
    const Marginalised exact = marginalise(example, priors);
    const auto posterior = infer(example.data);
    expect_converged(*posterior);
    const Marginals found = posterior->marginals(stored, level);
    for (int k = 0; k < forms; ++k)
      expect_moments(found.estimate(k, "marginal"), exact.entries[k].moments(), 1e-3);

    const PosteriorReport& report = posterior->report();
    EXPECT_EQ(report.scales.size(), exact.scales.size());
    for (std::size_t k = 0; k < std::min(report.scales.size(), exact.scales.size()); ++k)
      expect_moments(report.scales[k], exact.scales[k].moments(), 5e-3);
    if (samples()) continue;
    EXPECT_NEAR(report.log_evidence.value_or(NAN), std::log(exact.evidence), 1e-4);
  }
}

// A study relies on this, since one method serves all its replicates.
TEST_P(EveryMethod, DrawsDependOnTheDataAndTheReplicateAlone) {
  options.sampler.warmup = options.sampler.steps = 50;
  const auto draws = [&](const Vector& data, int replicate) {
    return infer(data, replicate)->draws(stored, 4);
  };
  const Matrix first = draws(example.data, 0);
  EXPECT_GT(largest_difference(draws(example.data, 1).values(), first.values()), 1e-3);
  EXPECT_GT(largest_difference(draws(Vector(readings), 0).values(), first.values()), 1e-3);
  EXPECT_EQ(largest_difference(draws(example.data, 0).values(), first.values()), 0);
}

INSTANTIATE_TEST_SUITE_P(Methods, EveryMethod, testing::ValuesIn(all_methods()), by_name);

}  // namespace
}  // namespace eigenbayes::detail
