#include "inference/draw_summary.hpp"

#include "inference/diagnostics.hpp"

namespace eigenbayes::detail {

Matrix reduce_columns(const KeptDraws& kept, const std::vector<int>& columns, int width,
                      const Comm& world,
                      const std::function<void(ConstView, std::span<double>)>& compute) {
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
        compute({draws.row(k).data(), chains, length, length},
                results.row(static_cast<int>(first) + k));
      }
    }
  });
  world.sum_in_place(results.values());
  return results;
}

std::vector<Diagnostics> diagnose_columns(const KeptDraws& kept, const std::vector<int>& columns,
                                          bool bulk_only, const Comm& world) {
  DiagnosticsCalculator calculator;
  const Matrix rows =
      reduce_columns(kept, columns, 4, world, [&](ConstView draws, std::span<double> result) {
        const Diagnostics found = calculator(draws, bulk_only);
        std::copy_n(std::array{found.rhat, found.ess, found.ess_tail, found.mcse}.begin(), 4,
                    result.begin());
      });
  std::vector<Diagnostics> all;
  all.reserve(rows.rows());
  for (int k = 0; k < rows.rows(); ++k)
    all.push_back({rows(k, 0), rows(k, 1), rows(k, 2), rows(k, 3)});
  return all;
}

std::vector<Estimate> estimate_columns(const KeptDraws& kept, const std::vector<int>& columns,
                                       double level, const Comm& world,
                                       const std::function<void(std::span<double>)>& transform) {
  const Matrix rows =
      reduce_columns(kept, columns, 4, world, [&](ConstView draws, std::span<double> result) {
        Vector values(draws.data, draws.data + std::ptrdiff_t{draws.rows} * draws.cols);
        if (transform) transform(values);
        const Estimate found = summarise(std::move(values), level);
        std::copy_n(std::array{found.mean, found.sd, found.lower, found.upper}.begin(), 4,
                    result.begin());
      });
  std::vector<Estimate> all;
  all.reserve(rows.rows());
  for (int k = 0; k < rows.rows(); ++k)
    all.push_back({"", rows(k, 0), rows(k, 1), rows(k, 2), rows(k, 3)});
  return all;
}

}  // namespace eigenbayes::detail
