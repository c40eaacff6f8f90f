#include "inference/draw_summary.hpp"

#include "inference/diagnostics.hpp"
#include "inference/heavy_tail.hpp"

namespace eigenbayes::detail {

Matrix reduce_columns(const KeptDraws& kept, const std::vector<int>& columns, int width,
                      const Comm& world,
                      const std::function<void(int, ConstView, std::span<double>)>& compute) {
  const int chains = kept.chains;
  const int length = kept.per_chain();
  constexpr std::int64_t values_at_once = 2'000'000;
  const std::int64_t longest_run = 1 + values_at_once / (std::int64_t{chains} * length + 1);
  const Range mine = world.share(std::ssize(columns));
  Matrix results(static_cast<int>(columns.size()), width);
  world.together([&] {
    for (std::int64_t first = mine.begin, end = first; first < mine.end; first = end) {
      while (end < mine.end && end - first < longest_run &&
             columns[end] - columns[first] == end - first)
        ++end;
      const Matrix draws = kept.collect({columns[first], columns[first] + end - first});
      for (int k = 0; k < draws.rows(); ++k) {
        compute(columns[first + k], {draws.row(k).data(), chains, length, length},
                results.row(static_cast<int>(first) + k));
      }
    }
  });
  world.sum_in_place(results.values());
  return results;
}

std::vector<ColumnCheck> diagnose_columns(const KeptDraws& kept, const std::vector<int>& columns,
                                          bool bulk_only, const Comm& world) {
  DiagnosticsCalculator calculator;
  const Matrix rows = reduce_columns(
      kept, columns, 5, world, [&](int /*column*/, ConstView draws, std::span<double> result) {
        const Diagnostics found = calculator(draws, bulk_only);
        const auto not_finite = static_cast<double>(
            std::ranges::count_if(draws.values(), [](double x) { return !std::isfinite(x); }));
        std::ranges::copy(std::array{found.rhat, found.ess, found.ess_tail, found.mcse, not_finite},
                          result.begin());
      });
  std::vector<ColumnCheck> all;
  all.reserve(rows.rows());
  for (int k = 0; k < rows.rows(); ++k)
    all.push_back({{rows(k, 0), rows(k, 1), rows(k, 2), rows(k, 3)}, rows(k, 4)});
  return all;
}

std::vector<Estimate> estimate_columns(const KeptDraws& kept, const std::vector<int>& columns,
                                       double level, const std::map<int, double>& effective_sizes,
                                       const Comm& world,
                                       const std::function<void(std::span<double>)>& transform) {
  enum Figure { mean, sd, lower, upper, median, shape, mean_reliable, sd_reliable, figures };
  const Matrix rows = reduce_columns(
      kept, columns, figures, world, [&](int column, ConstView draws, std::span<double> result) {
        Vector values(draws.values().begin(), draws.values().end());
        if (transform) transform(values);
        const auto size = effective_sizes.find(column);
        Tail tail;
        if (size != effective_sizes.end()) tail = assess_tail(values, size->second);
        const Estimate found = level > 0 ? summarise(std::move(values), level) : moments_of(values);
        std::ranges::copy(std::array{found.mean, found.sd, found.lower, found.upper, found.median,
                                     tail.pareto_k.value_or(NAN), tail.mean_reliable ? 1.0 : 0.0,
                                     tail.sd_reliable ? 1.0 : 0.0},
                          result.begin());
      });
  std::vector<Estimate> all;
  all.reserve(rows.rows());
  for (int k = 0; k < rows.rows(); ++k) {
    const std::span<const double> row = rows.row(k);
    all.push_back({.mean = row[mean],
                   .sd = row[sd],
                   .lower = row[lower],
                   .upper = row[upper],
                   .median = row[median],
                   .tail = {std::isnan(row[shape]) ? std::nullopt : std::optional(row[shape]),
                            row[mean_reliable] > 0, row[sd_reliable] > 0}});
  }
  return all;
}

}  // namespace eigenbayes::detail
