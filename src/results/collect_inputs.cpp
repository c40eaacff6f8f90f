#include "results/collect_inputs.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/statistics.hpp"
#include "results/heavy_tails.hpp"

namespace eigenbayes::detail {
namespace {

/// Adds an independent error of each row to its sd and its interval.
void widen(Columns& columns, const Vector& errors, double level) {
  const auto column = [&](const char* name) -> Vector& {
    return find_column(columns, name)->second;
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
