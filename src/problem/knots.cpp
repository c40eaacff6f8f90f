#include "problem/knots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "core/sorted.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

using std::numbers::pi;

constexpr double knots_per_length = 8;
/// With fewer, the lines between the knots are another process.
constexpr double least_knots_per_length = 2;
constexpr std::array subdivisions{1, 2, 3, 4, 6, 8, 12, 16, 24, 32};
/// A rough history may need more than this, which only a short record can afford.
constexpr int most_for_long_records = 8;
/// However the times lie, there are at most so many knots for each, and so many more.
constexpr double most_knots_per_time = 16;
constexpr double spare_knots = 4000;
/// A smoother takes about 4.5 kB for each.
constexpr int most_subdivided_knots = 400'000;
/// The root mean square shift of the mean, in standard deviations, and the relative change of the
/// variance.
constexpr double allowed_shift = 0.01;
constexpr double allowed_variance_change = 0.008;

double median_gap(const Vector& times) {
  Vector gaps;
  for (std::size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i] - times[i - 1]);
  const auto middle = gaps.begin() + std::ssize(gaps) / 2;
  std::ranges::nth_element(gaps, middle);
  return *middle;
}

/// What lines between knots h apart keep of a wave.
double kept_by_lines(double frequency, double h) {
  return std::pow(std::sin(frequency * h / 2) / (frequency * h / 2), 2);
}

/// Up to a common factor, with the variance as the integral over all frequencies over 2 pi.
double spectral_density(const MaternOptions& options, double frequency) {
  const auto [nu, length, sd] = options;
  const double rate = std::sqrt(2 * nu) / length;
  return 2 * std::sqrt(pi) * sd * sd / rate *
         std::exp(std::lgamma(nu + 0.5) - std::lgamma(nu) -
                  (nu + 0.5) * std::log1p(std::pow(frequency / rate, 2)));
}

/// The information that the readings hold, for each unit of time, on a wave in one history.
struct Gain {
  Vector log_frequencies, log_information;

  double at(double frequency) const {
    const double x =
        std::clamp(std::log(frequency), log_frequencies.front(), log_frequencies.back());
    const auto i = std::max<std::ptrdiff_t>(
        std::ranges::lower_bound(log_frequencies, x) - log_frequencies.begin(), 1);
    return std::exp(
        std::lerp(log_information[i - 1], log_information[i],
                  (x - log_frequencies[i - 1]) / (log_frequencies[i] - log_frequencies[i - 1])));
  }
};

// Each wave fades in and out, so that its ends add no other frequencies.
Gain measure_gain(const ForwardModel& model, int unknown, const Vector& slopes) {
  constexpr int waves = 2 * lanes;
  constexpr double mean_square = 3.0 / 16;  // of such a wave
  const Vector& knots = model.unknowns[unknown].history()->process()->knots();
  const double span = knots.back();
  const double h = median_gap(knots);
  const double highest = 0.9 * pi / h;
  const double lowest = std::min(4 * pi / span, highest / 2);
  FieldMap& map = model.map();
  Matrix inputs(map.inputs(), waves);
  Gain gain;
  for (int c = 0; c < waves; ++c) {
    const double frequency = lowest * std::pow(highest / lowest, c / (waves - 1.0));
    gain.log_frequencies.push_back(std::log(frequency));
    for (int n = 0; n < std::ssize(knots); ++n) {
      inputs(map.first_input(unknown) + n, c) = std::cos(frequency * knots[n]) *
                                                std::pow(std::sin(pi * knots[n] / span), 2) /
                                                kept_by_lines(frequency, h);
    }
  }
  scale_rows(inputs, slopes);
  Matrix readings(map.outputs(), waves);
  map.apply(inputs, readings);
  model.noise().whiten(readings);
  gain.log_information = column_dots(readings, readings);
  model.discretisation.grid.space.sum_in_place(gain.log_information);
  for (double& value : gain.log_information)
    value = std::log(std::fmax(value / (mean_square * span), 1e-300));
  return gain;
}

// Wiener's filter for the whole process, against that for lines between knots h apart. Those fold
// higher frequencies into the prior, and pass less of each wave on to the sensors.
bool suffices(const MaternOptions& options, const Gain& gain, double h, double nyquist) {
  constexpr double step = 0.05;  // in the frequency's logarithm
  constexpr double reach = 1e3;
  constexpr int folds = 30;
  double variance = 0;
  double variance_change = 0;
  double squared_shift = 0;
  const double lowest = std::min(1 / options.length, nyquist) / reach;
  for (int i = 0; lowest * std::exp(i * step) < reach * nyquist; ++i) {
    const double frequency = lowest * std::exp(i * step);
    const double prior = spectral_density(options, frequency);
    const double information = frequency < nyquist ? gain.at(frequency) : 0;
    variance += frequency * prior / (1 + prior * information);
    if (information == 0) continue;
    double folded = prior;
    for (int k = 1; k <= folds; ++k) {
      folded += spectral_density(options, 2 * pi * k / h + frequency) +
                spectral_density(options, 2 * pi * k / h - frequency);
    }
    const double kept = kept_by_lines(frequency, h);
    const double exact = prior * information / (1 + prior * information);
    const double by_lines = folded * kept * information / (1 + folded * kept * kept * information);
    squared_shift += frequency * std::pow(exact - by_lines, 2) * (prior + 1 / information);
    variance_change += frequency * (exact * prior - by_lines * kept * folded);
  }
  return squared_shift < allowed_shift * allowed_shift * variance &&
         std::abs(variance_change) < allowed_variance_change * variance;
}

}  // namespace

Vector history_knots(Vector times, double length, int subdivision) {
  times.push_back(0);
  times = sorted_distinct(std::move(times));
  if (times.size() == 1) return times;
  const double spacing = std::max(
      std::min(median_gap(times), length / knots_per_length) / subdivision,
      times.back() / (most_knots_per_time * static_cast<double>(times.size()) + spare_knots));
  Vector knots{0};
  for (std::size_t i = 1; i < times.size(); ++i) {
    constexpr double jitter = 0.2;  // of a logger's clock, which should add no knot
    const int parts =
        std::max(1, static_cast<int>(std::ceil((times[i] - times[i - 1]) / spacing - jitter)));
    for (int k = 1; k < parts; ++k)
      knots.push_back(std::lerp(times[i - 1], times[i], 1.0 * k / parts));
    knots.push_back(times[i]);
  }
  return knots;
}

Vector graded_towards(Vector knots, std::span<const double> times) {
  constexpr std::size_t most_times = 100;
  constexpr int halvings = 3;
  if (times.size() > most_times) return knots;
  Vector added;
  for (const double time : times) {
    const auto at = std::ranges::lower_bound(knots, time);
    for (int k = 1; k <= halvings && at != knots.begin(); ++k)
      added.push_back(time - std::ldexp(time - at[-1], -k));
  }
  knots.insert(knots.end(), added.begin(), added.end());
  return sorted_distinct(std::move(knots));
}

void warn_of_sparse_knots(const ForwardModel& model, Log& log) {
  for (const Unknown& unknown : model.unknowns) {
    const HistoryPrior* prior = unknown.history();
    if (prior == nullptr) continue;
    const Vector& knots = prior->process()->knots();
    double widest = 0;
    for (std::size_t i = 1; i < knots.size(); ++i)
      widest = std::max(widest, knots[i] - knots[i - 1]);
    if (widest <= prior->options().length / least_knots_per_length) continue;
    log.warn(fmt::format(
        "The history {} is followed at times up to {:.3g} apart, which is too coarse for its "
        "length of {:.3g}, so the error bars are not to be trusted. Give a longer length, or a "
        "shorter span of readings and output.times.",
        unknown.name, widest, prior->options().length));
  }
}

int needed_subdivision(const ForwardModel& model) {
  const InputMap inputs = model.inputs_of(model.map(), Use::few);
  const Vector centre = inputs(Vector(inputs.dimension()));
  evaluate_at(model.map(), centre);
  Vector slopes(centre.size());
  inputs.slopes(centre, slopes);
  std::size_t choice = 0;
  for (int k = 0; k < std::ssize(model.unknowns); ++k) {
    const HistoryPrior* prior = model.unknowns[k].history();
    if (prior == nullptr || prior->dimension() < 2) continue;
    const Gain gain = measure_gain(model, k, slopes);
    const double h = median_gap(prior->process()->knots());
    const double affordable = spare_knots / prior->dimension();
    // The estimate ignores what the readings see above their own Nyquist frequency. That counts
    // only for a rough history, which gets twice the knots where they are few.
    const int margin = prior->options().nu < 1 ? 2 : 1;
    const auto serves = [&](int subdivision) {
      const double spacing = h / subdivision * (subdivision < affordable ? margin : 1);
      return spacing <= h && suffices(prior->options(), gain, spacing, pi / h);
    };
    while (choice + 1 < subdivisions.size() &&
           1.0 * subdivisions[choice + 1] * prior->dimension() <= most_subdivided_knots &&
           subdivisions[choice + 1] <= std::max<double>(most_for_long_records, affordable) &&
           !serves(subdivisions[choice]))
      ++choice;
  }
  return subdivisions[choice];
}

}  // namespace eigenbayes::detail
