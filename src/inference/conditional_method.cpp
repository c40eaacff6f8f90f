#include "inference/conditional_method.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "inference/dense_conditional.hpp"
#include "inference/number_mixture.hpp"
#include "inference/record_conditional.hpp"

namespace eigenbayes::detail {
namespace {

/// Each group does at most so many evaluations between two chances to stop.
constexpr int evaluations_at_once = 8;
/// A subspace is made to cover the mode and so many sds about it.
constexpr double covered_sds = 3;
/// A subspace that covers one mode moves the next, but ever less.
constexpr int most_searches = 12;
constexpr int most_quadratures = 4;

std::unique_ptr<Conditional> make_conditional(const NumberedProblem& problem) {
  if (problem.record) return std::make_unique<RecordConditional>(problem);
  return std::make_unique<DenseConditional>(problem);
}

/// The likelihood of the numbers for one data set, on all the groups of a grid.
class NumberLikelihood {
 public:
  NumberLikelihood(const NumberedProblem& problem, Conditional& conditional, const Vector& data,
                   const ProcessGrid& grid, Log& log)
      : problem_(problem), conditional_(conditional), grid_(grid), log_(log) {
    conditional.set_data(data);
  }

  Vector operator()(ConstView z);
  int evaluations() const { return evaluations_; }

  /// True if the conditional changed to cover some row.
  bool cover(ConstView z);
  /// The mode of a conditional that covers it.
  NumberMode find_mode();
  /// Where to begin a quadrature, for which it readies the conditional.
  Vector prepare();

 private:
  const NumberedProblem& problem_;
  Conditional& conditional_;
  const ProcessGrid& grid_;
  Log& log_;
  int evaluations_ = 0;
};

Vector NumberLikelihood::operator()(ConstView z) {
  // Rows with the same numbers of the model become neighbours, and share its solves.
  std::vector<int> order(z.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int a, int b) {
    return std::ranges::lexicographical_compare(z.row(a), z.row(b));
  });
  Vector result(z.rows);
  const int step = evaluations_at_once * grid_.ensemble.size();
  for (int first = 0; first < z.rows; first += step) {
    const int count = std::min(step, z.rows - first);
    const Range mine = grid_.ensemble.share(count);
    Vector found(count);
    grid_.ensemble.together([&] {
      for (auto k = mine.begin; k < mine.end; ++k)
        found[k] = conditional_.log_evidence(z.row(order[first + k]));
    });
    grid_.ensemble.sum_in_place(found);
    grid_.space.broadcast_in_place(found);
    for (int k = 0; k < count; ++k) result[order[first + k]] = found[k];
    evaluations_ += count;
    log_.progress(fmt::format("numbers: {} evaluations", evaluations_));
    log_.stopping_point();
  }
  return result;
}

bool NumberLikelihood::cover(ConstView z) {
  bool changed = false;
  for (int k = 0; k < z.rows; ++k) {
    if (problem_.refine_at) {
      const Vector values = problem_.values(z.row(k));
      changed =
          grid_.world.any(problem_.refine_at(values, Noise(problem_.noise_at(values)))) || changed;
      conditional_.forget();
      log_.stopping_point();
    }
    changed = conditional_.cover(z.row(k), grid_, log_) || changed;
  }
  return changed;
}

NumberMode NumberLikelihood::find_mode() {
  NumberMode mode{problem_.start.empty() ? Vector(problem_.numbers.size()) : problem_.start};
  cover(as_row(mode.z));
  for (int search = 0; search < most_searches; ++search) {
    mode = find_number_mode(problem_.numbers, std::ref(*this), mode.z);
    if (!cover(as_row(mode.z))) break;
  }
  return mode;
}

Vector NumberLikelihood::prepare() {
  if (!conditional_.needs_cover() && !problem_.refine_at) return problem_.start;
  const NumberMode mode = find_mode();
  for (int j = 0; j < mode.root.rows(); ++j) {
    for (const double side : {-covered_sds, covered_sds})
      cover(as_row(combine(mode.z, side, mode.root.row(j))));
  }
  return mode.z;
}

PosteriorReport describe(const NumberedProblem& problem, const NumberQuadrature& quadrature,
                         double level) {
  PosteriorReport report{.method = "conjugate", .log_evidence = quadrature.log_evidence()};
  for (int k = 0; k < std::ssize(problem.numbers); ++k) {
    const Estimate& estimate = report.numbers.emplace_back(quadrature.estimate(k, level));
    report.number_densities.push_back(quadrature.density(k));
    if (k >= problem.model_numbers + problem.prior_numbers || estimate.name == "scale")
      report.scales.push_back(estimate);
    if (k == problem.sigma) report.noise_factor = estimate.mean / problem.sigma_unit;
  }
  report.number_correlations = quadrature.correlations();
  for (const NumberAmbiguity& found : quadrature.describe_ambiguities()) {
    // That only means white noise.
    if (found.kind == NumberAmbiguity::Kind::one_sided && found.names[0] == "correlation_time")
      continue;
    report.ambiguities.push_back(found.sentence);
  }
  return report;
}

}  // namespace

ConditionalMethod::ConditionalMethod(const InferenceOptions& options,
                                     const NumberedProblem& problem,
                                     std::optional<LaplaceReport> laplace)
    : options_(options),
      problem_(problem),
      laplace_(laplace),
      conditional_(make_conditional(problem)) {}

std::unique_ptr<Posterior> ConditionalMethod::infer(const Vector& data,
                                                    const Execution& execution) {
  const Comm& ensemble = execution.grid.ensemble;
  NumberLikelihood likelihood(problem_, *conditional_, data, execution.grid, execution.log);
  NumberMixture::Parts parts{.numbers = problem_.numbers,
                             .dimension = problem_.dimension(),
                             .ensemble = ensemble,
                             .seed = replicate_seed(options_.seed, execution.replicate)};
  if (problem_.numbers.empty()) {
    parts.nodes = {Matrix(1, 0), {1}};
    likelihood.cover(parts.nodes.z);
    const double log_evidence = conditional_->log_evidence({});
    if (!std::isfinite(log_evidence))
      fail("the model cannot be solved, or its readings are not finite");
    parts.components = conditional_->posteriors(parts.nodes.z, parts.seed, Comm());
    return std::make_unique<NumberMixture>(
        std::move(parts), PosteriorReport{.method = "conjugate", .log_evidence = log_evidence});
  }

  // The quadrature has one seed, so that its result is a function of the data.
  NumberQuadrature::Options settings{.start = likelihood.prepare()};
  settings.cost = execution.grid.world.max(conditional_->cost());
  bool covered = false;
  for (int attempt = 1; !covered && attempt <= most_quadratures; ++attempt) {
    parts.quadrature.emplace(problem_.numbers, std::ref(likelihood), settings);
    parts.nodes = parts.quadrature->thinned([&](ConstView z) {
      covered = !likelihood.cover(z);
      std::vector<bool> solved(z.rows, true);
      if (!covered && attempt < most_quadratures) return solved;
      parts.components = conditional_->posteriors(z, parts.seed, ensemble);
      for (int k = 0; k < z.rows; ++k) solved[k] = parts.components[k] != nullptr;
      return solved;
    });
  }
  std::erase(parts.components, nullptr);

  PosteriorReport report = describe(problem_, *parts.quadrature, options_.level);
  if (laplace_) report.method = "laplace";
  report.laplace = laplace_;
  report.evaluations = likelihood.evaluations();
  report.nodes = parts.nodes.z.rows();
  if (!covered || !parts.quadrature->converged()) {
    execution.log.warn(fmt::format(
        "The integral over the unknown numbers did not converge in {} evaluations, so the results "
        "are rough. Give the numbers narrower priors, or fix some of them.",
        report.evaluations));
  }
  return std::make_unique<NumberMixture>(std::move(parts), std::move(report));
}

NumberMode likeliest_numbers(const NumberedProblem& problem, const Vector& data,
                             const ProcessGrid& grid, Log& log) {
  if (problem.numbers.empty()) return {};
  const std::unique_ptr<Conditional> conditional = make_conditional(problem);
  return NumberLikelihood(problem, *conditional, data, grid, log).find_mode();
}

}  // namespace eigenbayes::detail
