#include "results/heavy_tails.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace eigenbayes::detail {

Columns reliability_columns(const Marginals& marginals) {
  Vector means;
  Vector sds;
  for (const Tail& tail : marginals.tails) {
    means.push_back(tail.mean_reliable ? 1 : 0);
    sds.push_back(tail.sd_reliable ? 1 : 0);
  }
  return {{"mean_reliable", std::move(means)}, {"sd_reliable", std::move(sds)}};
}

void warn_of_heavy_tails(const Results& results, Log& log) {
  constexpr std::size_t most_named = 5;
  for (const bool of_mean : {true, false}) {
    std::vector<std::string> names;
    for (const auto* estimates : {&results.summary.functionals, &results.summary.numbers,
                                  &results.summary.posterior.scales}) {
      for (const Estimate& estimate : *estimates) {
        if (!estimate.tail.sd_reliable && estimate.tail.mean_reliable != of_mean)
          names.push_back(fmt::format("\"{}\"", estimate.name));
      }
    }
    if (names.size() > most_named) {
      const std::size_t more = names.size() - most_named;
      names.resize(most_named);
      names.push_back(fmt::format("{} more", more));
    }
    const auto marked = [&](const char* name) -> std::ptrdiff_t {
      const auto column = find_column(results.probes, name);
      return column == results.probes.end() ? 0 : std::ranges::count(column->second, 0.0);
    };
    const std::ptrdiff_t probes =
        of_mean ? marked("mean_reliable") : marked("sd_reliable") - marked("mean_reliable");
    if (probes > 0) names.push_back(fmt::format("{} of the probes", probes));
    if (names.empty()) continue;
    log.warn(
        fmt::format("Heavy tails make the {} unreliable for {}. Use the median and the interval.",
                    of_mean ? "mean and the sd" : "sd", fmt::join(names, ", ")));
  }
}

}  // namespace eigenbayes::detail
