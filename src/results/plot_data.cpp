#include "results/plot_data.hpp"

#include <fmt/format.h>

#include <numeric>

#include "inference/chain_set.hpp"
#include "linalg/fourier.hpp"

namespace eigenbayes::detail {
namespace {

// As much as a figure can show.
constexpr int most_chains = 8;
constexpr int most_columns = 6;
constexpr int trace_points = 1000;
constexpr int rank_bins = 20;
constexpr int most_lags = 100;

std::vector<std::pair<int, std::string>> columns_to_plot(const ChainResults& chains) {
  std::vector<std::pair<int, std::string>> chosen{{potential_statistic, "potential"}};
  std::pair<int, std::string> slowest;
  double least = INFINITY;
  for (const Variable& variable : chains.variables) {
    const int first = variable.first;
    if (variable.axis.empty() && chosen.size() + 1 < most_columns)
      chosen.emplace_back(first, variable.name);
    for (int k = 0; k < variable.monitored && !variable.axis.empty(); ++k) {
      const int entry = variable.monitored_entry(k);
      const double ess = chains.diagnostics.at(first + entry).ess;
      if (!(ess < least)) continue;
      least = ess;
      slowest = {first + entry, fmt::format("{}[{}]", variable.name, entry)};
    }
  }
  if (std::isfinite(least)) chosen.push_back(slowest);
  return chosen;
}

/// How each of the first chains' draws rank among all draws. They are even if the chains agree.
Matrix rank_counts(ConstView draws, int shown) {
  Vector sorted(draws.data, draws.data + std::ptrdiff_t{draws.rows} * draws.cols);
  std::sort(sorted.begin(), sorted.end());
  Vector edges;
  for (int bin = 1; bin < rank_bins; ++bin)
    edges.push_back(sorted[sorted.size() * bin / rank_bins]);
  Matrix counts(shown, rank_bins);
  for (int c = 0; c < shown; ++c) {
    for (const double value : draws.row(c))
      ++counts(
          c, static_cast<int>(std::upper_bound(edges.begin(), edges.end(), value) - edges.begin()));
  }
  return counts;
}

Vector strided_steps(int stride, int count, double unit, int first) {
  Vector values(count);
  for (int k = 0; k < count; ++k) values[k] = unit * (first + k * stride);
  return values;
}

}  // namespace

void add_chain_plots(const ChainResults& chains, Results& results) {
  const KeptDraws& kept = chains.draws;
  const int length = kept.per_chain();
  const int shown = std::min(kept.chains, most_chains);
  const int stride = (length - 1) / trace_points + 1;
  int number = 0;
  for (const auto& [column, name] : columns_to_plot(chains)) {
    const Matrix all = kept.collect({column, column + 1});
    const ConstView draws{all.data(), kept.chains, length, length};
    // The lags span four autocorrelation times, tau = draws / ESS, to see the correlation die out.
    constexpr double times_shown = 4;
    constexpr int least_lags = 20;
    const double tau = std::fmin(length * kept.chains / chains.diagnostics.at(column).ess, length);
    const int lag_stride =
        1 + static_cast<int>(std::min(times_shown * tau, length / 2.0) / most_lags);
    Matrix trace(shown, length / stride);
    Matrix correlation(shown, std::min({most_lags, least_lags + static_cast<int>(times_shown * tau),
                                        (length + 1) / 2}));
    for (int c = 0; c < shown; ++c) {
      for (int k = 0; k < trace.cols(); ++k) trace(c, k) = draws(c, k * stride);
      Matrix centred(draws.row_range(c, 1));
      const double mean = std::accumulate(centred.data(), centred.data() + length, 0.0) / length;
      for (double& value : centred.values()) value -= mean;
      const Vector sums = summed_autocorrelations(centred);
      // A chain that never moved is fully correlated.
      const bool moved = std::isnormal(sums[0]);
      for (int k = 0; k < correlation.cols(); ++k)
        correlation(c, k) = moved ? sums[std::min(k * lag_stride, length - 1)] / sums[0] : 1;
    }
    const std::string group = fmt::format("chains/{}/", ++number);
    const auto thin = static_cast<double>(kept.thin);
    results.texts[group + "name"] = name;
    results.arrays.push_back(named_array(group + "trace", trace));
    results.arrays.push_back({group + "trace_steps", strided_steps(stride, trace.cols(), thin, 1)});
    results.arrays.push_back(named_array(group + "rank_counts", rank_counts(draws, shown)));
    results.arrays.push_back(named_array(group + "autocorrelation", correlation));
    results.arrays.push_back(
        {group + "lags", strided_steps(lag_stride, correlation.cols(), thin, 0)});
  }
}

}  // namespace eigenbayes::detail
