#include "results/collect_estimates.hpp"

#include <fmt/format.h>

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// The draws of each number that are kept for its histogram.
constexpr int number_draws = 4000;
/// A prior's density is given at so many points, within this many standard deviations.
constexpr int density_points = 201;
constexpr double density_reach = 3.5;
/// A number this many standard deviations from its prior's median contradicts the prior.
constexpr double most_surprise = 4;

void add_prior_density(const Number& number, const std::string& group, Results& results) {
  Vector values;
  Vector density;
  for (int k = 0; k < density_points; ++k) {
    values.push_back(number.prior.value(density_reach * (2.0 * k / (density_points - 1) - 1)));
    density.push_back(number.prior.density(values.back()));
  }
  results.arrays.push_back({group + "prior_values", std::move(values)});
  results.arrays.push_back({group + "prior_density", std::move(density)});
}

}  // namespace

void set_probability(Estimate& estimate, const FunctionalOptions& asked, double above,
                     double draws) {
  estimate.probability = asked.asks_below ? 1 - above : above;
  // One more draw on each side keeps the error from vanishing where no draw has crossed the limit.
  const double share = (above * draws + 1) / (draws + 2);
  if (draws > 0) estimate.probability_mcse = std::sqrt(share * (1 - share) / draws);
}

void add_estimates(const Outputs& outputs, const Posterior& posterior, double level,
                   double sigma_unit, Summary& summary) {
  std::vector<Marginals> found;
  found.reserve(outputs.functionals.quantities.size());
  for (const Quantity& quantity : outputs.functionals.quantities)
    found.push_back(quantity.reduction ? Marginals() : posterior.marginals(quantity, level));
  summary.questions = outputs.functionals.options;
  std::vector<Estimate>& scales = summary.posterior.scales;
  for (const auto& [name, quantity, entry, truth, kind] : outputs.functionals.entries) {
    const Marginals& own = found[quantity];
    Estimate estimate = own.mean.empty() ? Estimate() : own.estimate(entry, name);
    estimate.truth = truth;
    if (const std::size_t k = summary.functionals.size();
        !own.above.empty() && summary.questions[k].limit) {
      set_probability(estimate, summary.questions[k], own.above[entry],
                      estimate.diagnostics
                          ? std::min(estimate.diagnostics->ess, estimate.diagnostics->ess_tail)
                          : own.independent_draws);
    }
    if (kind == Functionals::Kind::scale) {
      std::erase_if(scales, [&](const Estimate& other) { return other.name == estimate.name; });
      if (name == "sigma") summary.posterior.noise_factor = estimate.mean / sigma_unit;
    }
    (kind == Functionals::Kind::functional ? summary.functionals
     : kind == Functionals::Kind::number   ? summary.numbers
                                           : scales)
        .push_back(std::move(estimate));
  }
}

void add_number_plots(const Outputs& outputs, const Posterior& posterior, Log& log,
                      Results& results) {
  const std::vector<Functionals::Entry>& entries = outputs.functionals.entries;
  const std::size_t first = entries.size() - outputs.numbers.size();
  for (std::size_t k = 0; k < outputs.numbers.size(); ++k) {
    const Number& number = outputs.numbers[k];
    const std::string group = fmt::format("numbers/{}/", number.name);
    add_prior_density(number, group, results);
    const Matrix draws =
        posterior.draws(outputs.functionals.quantities[entries[first + k].quantity], number_draws);
    results.arrays.push_back({group + "draws", {draws.values().begin(), draws.values().end()}});
    if (k >= results.summary.numbers.size()) continue;
    const double median = results.summary.numbers[k].median;
    if (const double z = number.prior.coordinate(median); std::abs(z) > most_surprise) {
      log.warn(
          fmt::format("The data put {} at {:.4g}, {}, which then holds it back. Check that prior, "
                      "and the model's units.",
                      number.name, median,
                      number.prior.is_uniform()
                          ? "at the very end of its prior's range"
                          : fmt::format("{:.1f} sd from the middle of its prior", std::abs(z))));
    }
  }
}

}  // namespace eigenbayes::detail
