#include "results/collect_inputs.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/statistics.hpp"
#include "results/heavy_tails.hpp"

namespace eigenbayes::detail {
namespace {

/// The draws of each number that are kept for its histogram.
constexpr int number_draws = 4000;
/// A prior's density is given at so many points, within this many standard deviations.
constexpr int density_points = 201;
constexpr double density_reach = 3.5;
/// A number this many standard deviations from its prior's median contradicts the prior.
constexpr double most_surprise = 4;

Columns::iterator find_column(Columns& columns, const std::string& name) {
  return std::ranges::find(columns, name, &Columns::value_type::first);
}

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

/// Adds an independent error of each row to its sd and its interval.
void widen(Columns& columns, const Vector& errors, double level) {
  const auto column = [&](const char* name) -> Vector& {
    return std::ranges::find(columns, name, &Columns::value_type::first)->second;
  };
  const double radius = normal_quantile((1 + level) / 2);
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double median = column("median")[i];
    column("sd")[i] = std::hypot(column("sd")[i], errors[i]);
    column("lower")[i] = median - std::hypot(median - column("lower")[i], radius * errors[i]);
    column("upper")[i] = median + std::hypot(column("upper")[i] - median, radius * errors[i]);
  }
}

}  // namespace

Columns tabulate(const Quantity& quantity, const Posterior& posterior, double level) {
  Marginals found = posterior.marginals(quantity, level);
  Columns columns{{"mean", std::move(found.mean)},
                  {"sd", std::move(found.sd)},
                  {"lower", std::move(found.lower)},
                  {"upper", std::move(found.upper)}};
  if (quantity.link) {
    columns.emplace_back("latent_mean", std::move(found.latent_mean));
    columns.emplace_back("latent_sd", std::move(found.latent_sd));
  }
  columns.emplace_back("median", std::move(found.median));
  if (posterior.chains() != nullptr)
    std::ranges::move(reliability_columns(found), std::back_inserter(columns));
  for (auto& [name, values] : columns) values = quantity.entries.gather(values);
  return columns;
}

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
                      "and the model's "
                      "units.",
                      number.name, median,
                      number.prior.is_uniform()
                          ? "at the very end of its prior's range"
                          : fmt::format("{:.1f} sd from the middle of its prior", std::abs(z))));
    }
  }
}

void add_histories(const Outputs& outputs, const Posterior& posterior, double level,
                   Results& results) {
  for (const HistoryOutput& history : outputs.histories) {
    Columns columns{{"t", history.times}};
    std::ranges::move(tabulate(history.values, posterior, level), std::back_inserter(columns));
    if (!history.truth.empty()) columns.emplace_back("truth", history.truth);
    for (auto& [name, values] : columns) {
      auto listed = find_column(results.histories, name);
      if (listed == results.histories.end()) listed = results.histories.insert(listed, {name, {}});
      for (const int position : history.listed) listed->second.push_back(values[position]);
      results.arrays.push_back(
          {fmt::format("histories/{}/{}", history.name, name), std::move(values)});
    }
    results.history_names.insert(results.history_names.end(), history.listed.size(), history.name);
  }
}

void add_states(const StateOutput& states, const Posterior& posterior, double level, int dim,
                Results& results) {
  Vector times;
  std::vector<Point> points;
  for (const double t : states.times) {
    times.insert(times.end(), states.points.size(), t);
    points.insert(points.end(), states.points.begin(), states.points.end());
  }
  Columns& columns = results.states = {{"t", std::move(times)}};
  std::ranges::move(coordinate_columns(points, dim), std::back_inserter(columns));
  Columns found = tabulate(states.state, posterior, level);
  widen(found, states.mesh_error, level);
  std::ranges::move(found, std::back_inserter(columns));
  if (!states.truth.empty()) columns.emplace_back("truth", states.truth);
}

void add_state_maps(const StateOutput& states, const Posterior& posterior, const Space& space,
                    MeshFields& fields, Results& results) {
  const Marginals found = posterior.marginals(states.state, std::nullopt);
  const Layout& layout = space.layout();
  for (std::size_t k = 0; k < states.times.size(); ++k) {
    for (const auto& [name, values] : {std::pair("mean", &found.mean), std::pair("sd", &found.sd),
                                       std::pair("truth", &states.truth)}) {
      if (values->empty()) continue;
      fields.add(space, fmt::format("state_{}_{}", k + 1, name),
                 std::span(*values).subspan(k * layout.total() + layout.first(), layout.owned()));
    }
  }
  results.arrays.push_back({"state_map_times", states.times});
}

}  // namespace eigenbayes::detail
