#include "inference/diagnostics.hpp"

#include <bit>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <cmath>
#include <numeric>

#include "core/statistics.hpp"
#include "inference/heavy_tail.hpp"
#include "linalg/dense.hpp"
#include "linalg/fourier.hpp"

namespace eigenbayes::detail {
namespace {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return sum / (static_cast<double>(values.size()) - 1);
}

bool is_degenerate(const Matrix& chains) {
  const std::span<const double> values = chains.values();
  return chains.cols() < 3 || !std::isfinite(mean_of(values)) ||
         std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) == values.end();
}

/// Autocovariances averaged over the chains. Short lags are summed directly; a chain that mixes
/// slowly needs them all, and gets them by Fourier transform.
class Autocovariance {
 public:
  explicit Autocovariance(const Matrix& chains) : centred_(chains) {
    for (int c = 0; c < chains.rows(); ++c) {
      means.push_back(mean_of(chains.row(c)));
      for (double& value : centred_.row(c)) value -= means.back();
    }
  }

  double operator()(int lag) {
    // A direct sum costs n and the transforms some n log n, so they pay only for many lags.
    constexpr int most_direct_lags = 160;
    if (lag >= most_direct_lags && sums_.empty()) sums_ = summed_autocorrelations(centred_);
    double sum = sums_.empty() ? 0 : sums_[lag];
    for (int c = 0; c < centred_.rows() && sums_.empty(); ++c) {
      sum += dot(centred_.row(c).subspan(lag), centred_.row(c));
    }
    return sum / static_cast<double>(centred_.values().size());
  }

  Vector means;

 private:
  Matrix centred_;
  Vector sums_;
};

/// The quantile by linear interpolation between order statistics. Reorders the values.
double quantile(std::span<double> values, double probability) {
  const double place = probability * (static_cast<double>(values.size()) - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(values.begin(), below, values.end());
  const double above =
      below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
  return std::lerp(*below, above, place - std::floor(place));
}

}  // namespace

double scale_reduction(const Matrix& chains) {
  if (is_degenerate(chains)) return NAN;
  Vector means;
  double within = 0;
  for (int c = 0; c < chains.rows(); ++c) {
    means.push_back(mean_of(chains.row(c)));
    within += variance_of(chains.row(c)) / chains.rows();
  }
  return std::sqrt(1 - 1.0 / chains.cols() + variance_of(means) / within);
}

double effective_size(const Matrix& chains) {
  if (is_degenerate(chains)) return NAN;
  const int length = chains.cols();
  Autocovariance covariance(chains);
  const double within = covariance(0) * length / (length - 1);
  const double total = covariance(0) + (chains.rows() > 1 ? variance_of(covariance.means) : 0);
  const auto correlation = [&](int lag) {
    return lag == 0 ? 1 : 1 - (within - covariance(lag)) / total;
  };

  // tau = -1 + 2 sum of (rho_2k + rho_2k+1). These pairs are positive and decreasing for a
  // reversible chain. The even term of the first that is not counts once, for antithetic chains.
  double tau = -1;
  double smallest_pair = INFINITY;
  for (int lag = 0;; lag += 2) {
    const double even = correlation(lag);
    const double pair = even + correlation(lag + 1);
    if (pair <= 0 || lag + 4 >= length) {
      tau += pair >= 0 || even > 0 ? even : 0;
      break;
    }
    smallest_pair = std::min(smallest_pair, pair);
    tau += 2 * smallest_pair;
  }
  const auto draws = static_cast<double>(chains.values().size());
  // As in Stan, the ESS of N draws is at most N log10(N).
  return draws / std::max(tau, 1 / std::log10(draws));
}

Matrix split_chains(ConstView chains) {
  const int half = chains.cols / 2;
  Matrix halves(2 * chains.rows, half);
  copy(chains.col_range(0, half), halves.view().row_range(0, chains.rows));
  copy(chains.col_range(chains.cols - half, half),
       halves.view().row_range(chains.rows, chains.rows));
  return halves;
}

// Blom's scores: rank r of N becomes the normal quantile of (r - 3/8) / (N + 1/4). Tied draws get
// their average rank, so entry k of the table is for r = 1 + k / 2.
Matrix DiagnosticsCalculator::normal_scores(const Order& order, int rows, int cols) {
  const std::size_t count = order.size();
  if (scores_.size() != 2 * count - 1) {
    scores_.resize(2 * count - 1);
    for (std::size_t k = 0; k < count; ++k) {
      scores_[k] = normal_quantile((0.5 * static_cast<double>(k) + 0.625) /
                                   (static_cast<double>(count) + 0.25));
      scores_[2 * count - 2 - k] = -scores_[k];
    }
  }
  Matrix result(rows, cols);
  for (std::size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && order[end].first == order[first].first) ++end;
    for (std::size_t k = first; k < end; ++k)
      result.data()[order[k].second] = scores_[first + end - 1];
  }
  return result;
}

Diagnostics DiagnosticsCalculator::operator()(ConstView chains, bool bulk_only) {
  const Matrix halves = split_chains(chains);
  if (is_degenerate(halves)) return {NAN, NAN, NAN, NAN};
  Order order;
  order.reserve(halves.values().size());
  // Adding zero turns -0 into +0, for the key below.
  for (const double value : halves.values())
    order.emplace_back(value + 0.0, static_cast<int>(order.size()));
  // The unsigned key has the order of the doubles. Boost's float_sort overflows on mixed signs.
  boost::sort::spreadsort::integer_sort(
      order.begin(), order.end(),
      [](const auto& entry, unsigned shift) {
        const auto bits = std::bit_cast<std::uint64_t>(entry.first);
        return (entry.first < 0 ? ~bits : bits | std::uint64_t{1} << 63) >> shift;
      },
      [](const auto& a, const auto& b) { return a.first < b.first; });
  const Matrix bulk = normal_scores(order, halves.rows(), halves.cols());

  // Distances from the median show chains that differ in spread. They are two sorted runs.
  const auto middle = order.begin() + std::ssize(order) / 2;
  const double median = ((middle - 1)->first + middle->first) / 2;
  for (auto& [value, position] : order) value = std::abs(value - median);
  std::reverse(order.begin(), middle);
  std::inplace_merge(order.begin(), middle, order.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
  const double folded = scale_reduction(normal_scores(order, halves.rows(), halves.cols()));
  Diagnostics result{std::fmax(scale_reduction(bulk), folded), effective_size(bulk), NAN, NAN};
  if (bulk_only) return result;

  Matrix all(chains);
  result.mcse = std::sqrt(variance_of(all.values()) / effective_size(halves));
  for (const double probability : {0.05, 0.95}) {
    const double threshold = quantile(all.values(), probability);
    Matrix below = halves;
    for (double& value : below.values()) value = value <= threshold ? 1 : 0;
    result.ess_tail = std::fmin(result.ess_tail, effective_size(below));
  }
  return result;
}

Estimate moments_of(const Vector& draws) {
  return {.mean = mean_of(draws), .sd = std::sqrt(variance_of(draws))};
}

Estimate summarise(Vector draws, double level) {
  if (draws.empty() || std::ranges::any_of(draws, [](double draw) { return std::isnan(draw); }))
    return {.mean = NAN, .sd = NAN, .lower = NAN, .upper = NAN, .median = NAN};
  Estimate estimate = moments_of(draws);
  estimate.lower = quantile(draws, (1 - level) / 2);
  estimate.upper = quantile(draws, (1 + level) / 2);
  estimate.median = quantile(draws, 0.5);
  return estimate;
}

double share_above(std::span<const double> draws, double limit) {
  const auto above = std::ranges::count_if(draws, [&](double draw) { return draw > limit; });
  const auto below = std::ranges::count_if(draws, [&](double draw) { return draw <= limit; });
  return static_cast<double>(above) / static_cast<double>(above + below);
}

Estimate summarise_finite(Vector draws, double level) {
  std::erase_if(draws, [](double draw) { return !std::isfinite(draw); });
  Estimate estimate = summarise(draws, level);
  const auto count = static_cast<double>(draws.size());
  estimate.tail = assess_tail(std::move(draws), count);
  return estimate;
}

}  // namespace eigenbayes::detail
