#include "inference/heavy_tail.hpp"

#include <cmath>
#include <numeric>

namespace eigenbayes::detail {
namespace {

/// Beyond this shape, no practical number of draws gives a mean.
constexpr double largest_shape = 0.7;
/// A shorter tail cannot be fitted.
constexpr int shortest_tail = 10;
/// If this many independent draws share the variance, the sd is good to 6% whatever the fit
/// says. A light mode far from the rest passes for a heavy tail otherwise.
constexpr double enough_contributors = 75;

/// The squares, which give the sd, have twice the shape.
Tail verdict(double shape, double effective_size) {
  const double limit = std::min(largest_shape, 1 - 1 / std::log10(std::max(effective_size, 100.0)));
  return {shape, !(shape > limit), !(2 * shape > limit)};
}

/// Reorders the values.
double upper_shape(Vector& values, int length) {
  const auto threshold = values.end() - length - 1;
  std::nth_element(values.begin(), threshold, values.end());
  Vector excesses(threshold + 1, values.end());
  std::ranges::sort(excesses);
  for (double& excess : excesses) excess -= *threshold;
  return pareto_shape(excesses);
}

/// (sum of d^2)^2 / sum of d^4, for the deviations d from the mean.
double contributors(const Vector& draws) {
  const double mean =
      std::accumulate(draws.begin(), draws.end(), 0.0) / static_cast<double>(draws.size());
  const auto [least, most] = std::ranges::minmax(draws);
  double squares = 0;
  double fourths = 0;
  for (const double draw : draws) {
    const double square = std::pow((draw - mean) / (most - least), 2);
    squares += square;
    fourths += square * square;
  }
  return squares * squares / fourths;
}

}  // namespace

// With theta = -k / scale, the likelihood is largest at k = mean of log(1 - theta x). Theta is
// averaged over a grid, by that profile likelihood.
double pareto_shape(std::span<const double> excesses) {
  const auto count = static_cast<double>(excesses.size());
  const double quartile = excesses[static_cast<std::size_t>(std::lround(count / 4)) - 1];
  if (!(quartile > 0)) return NAN;
  const auto shape_at = [&](double theta) {
    double sum = 0;
    for (const double excess : excesses) sum += std::log1p(-theta * excess);
    return sum / count;
  };
  const int nodes = 30 + static_cast<int>(std::sqrt(count));
  Vector thetas;
  Vector logs;
  for (int j = 0; j < nodes; ++j) {
    const double theta = 1 / excesses.back() + (1 - std::sqrt(nodes / (j + 0.5))) / (3 * quartile);
    const double shape = shape_at(theta);
    thetas.push_back(theta);
    logs.push_back(count * (std::log(-theta / shape) - shape - 1));
  }
  const double largest = std::ranges::max(logs);
  double total = 0;
  double sum = 0;
  for (int j = 0; j < nodes; ++j) {
    total += std::exp(logs[j] - largest);
    sum += std::exp(logs[j] - largest) * thetas[j];
  }
  // Their weak prior: ten draws' worth of k = 1/2.
  constexpr double prior_draws = 10;
  return (count * shape_at(sum / total) + prior_draws / 2) / (count + prior_draws);
}

Tail assess_tail(Vector draws, double effective_size) {
  const auto count = static_cast<double>(draws.size());
  const double efficiency = std::fmin(effective_size / count, 1);
  const auto length = static_cast<int>(std::fmin(count / 5, 3 * std::sqrt(count / efficiency)));
  if (length < shortest_tail ||
      !std::ranges::all_of(draws, [](double x) { return std::isfinite(x); }))
    return {};
  const double upper = upper_shape(draws, length);
  std::ranges::transform(draws, draws.begin(), std::negate());
  const double shape = std::fmax(upper, upper_shape(draws, length));
  if (std::isnan(shape)) return {};
  if (efficiency * contributors(draws) >= enough_contributors) return {shape};
  return verdict(shape, efficiency * count);
}

// About the quantile at x standard deviations, a log-normal tail has the shape (s - 1 / x) / x.
Tail assess_lognormal_tail(double latent_sd, double relative_sd, double effective_size) {
  constexpr double fitted_at = 2.2;  // amid the tail of a few thousand draws
  // Draws understate the sd of a heavy tail, so the latent sd may raise the spread by a quarter.
  constexpr double most_correction = 1.25;
  const double seen = std::sqrt(std::log1p(relative_sd * relative_sd));
  const double spread = std::fmax(seen, std::fmin(latent_sd, most_correction * seen));
  Tail tail = verdict((spread - 1 / fitted_at) / fitted_at, effective_size);
  tail.pareto_k.reset();
  // Its kurtosis is about exp(4 s^2).
  return effective_size * std::exp(-4 * spread * spread) < enough_contributors ? tail : Tail();
}

}  // namespace eigenbayes::detail
