#include "results/residual_patterns.hpp"

#include <cmath>
#include <numeric>

#include "core/statistics.hpp"

namespace eigenbayes::detail {
namespace {

/// A weaker correlation widens no interval by more than a tenth.
constexpr double least_correlation = 0.1;
/// A sensor with fewer readings has no mean of its own.
constexpr std::size_t least_repeats = 4;
/// A sensor is much noisier than the rest from this ratio of standard deviations.
constexpr double least_noise_ratio = 1.5;

using Rows = std::span<int>;

/// Calls `visit` with each run of rows that have the same key.
template <class Key, class Visit>
void for_each_run(Rows rows, const Key& key, const Visit& visit) {
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end =
        std::find_if(first, rows.end(), [&](int row) { return key(row) != key(*first); });
    visit(Rows(first, end));
    first = end;
  }
}

/// The correlation of residuals that follow each other in some orders.
class LagOne {
 public:
  explicit LagOne(const Vector& residuals) : residuals_(residuals) {}

  void add(Rows rows) {
    for (std::size_t k = 1; k < rows.size(); ++k) {
      const double a = residuals_[rows[k - 1]];
      const double b = residuals_[rows[k]];
      products_ += a * b;
      squares_ += (a * a + b * b) / 2;
      ++pairs_;
    }
  }
  double pairs() const { return pairs_; }
  double correlation() const { return squares_ > 0 ? products_ / squares_ : 0; }
  /// `inflation` multiplies the variance that the correlation has for independent pairs.
  std::optional<double> if_above(double z, double inflation) const {
    // Residuals that are much smaller than sigma may be as smooth as they like.
    const double against_sigma = products_ / std::max({squares_, pairs_, 1.0});
    if (against_sigma < std::max(least_correlation, z * std::sqrt(inflation / pairs_))) return {};
    return correlation();
  }

 private:
  const Vector& residuals_;
  double products_ = 0;
  double squares_ = 0;
  double pairs_ = 0;
};

/// Orders rows as the leaves of a k-d tree, so that most are near the next one.
Rows by_neighbours(Rows rows, const std::vector<Point>& points) {
  if (rows.size() < 2) return rows;
  Box box;
  for (const int row : rows) box.include(points[row]);
  const Point widths = box.extent();
  const auto axis = static_cast<int>(std::ranges::max_element(widths) - widths.begin());
  const Rows first = rows.first(rows.size() / 2);
  std::ranges::nth_element(rows, first.end(), {}, [&](int row) { return points[row][axis]; });
  by_neighbours(first, points);
  by_neighbours(rows.subspan(first.size()), points);
  return rows;
}

struct Sensor {
  int row;
  double count;
  double mean;
  double variance;
  double largest_square = 0;  ///< about the mean
};

Sensor remove_mean(Rows rows, Vector& residuals) {
  Sensor sensor{std::ranges::min(rows), static_cast<double>(rows.size()), 0, 0};
  for (const int row : rows) sensor.mean += residuals[row] / sensor.count;
  for (const int row : rows) {
    residuals[row] -= sensor.mean;
    sensor.variance += residuals[row] * residuals[row] / (sensor.count - 1);
    sensor.largest_square = std::max(sensor.largest_square, residuals[row] * residuals[row]);
  }
  return sensor;
}

/// An F test of each sensor's variance against that of all the others. `fitted` is the number of
/// readings' worth that the fit absorbed, if sigma is inferred. `independent` is the share of the
/// readings that count.
std::vector<ResidualPatterns::Scatter> unequal_scatters(std::span<const Sensor> sensors,
                                                        std::optional<double> fitted,
                                                        double independent, double false_alarm) {
  double all_squares = 0;
  double all_degrees = 0;
  for (const Sensor& sensor : sensors) {
    all_squares += sensor.variance * (sensor.count - 1);
    all_degrees += sensor.count - 1;
  }
  std::vector<ResidualPatterns::Scatter> scatters;
  bool is_unequal = false;
  for (const Sensor& sensor : sensors) {
    scatters.push_back({sensor.row, std::sqrt(sensor.variance), 0});
    const double degrees = sensor.count - 1;
    // At worst, all that the fit absorbed came from the others.
    const double other_degrees = all_degrees - degrees - fitted.value_or(0);
    if (other_degrees < 1) continue;
    const double others = (all_squares - sensor.variance * degrees) / other_degrees;
    // One outlier makes no noisy sensor, nor does a scatter that the given sigma allows.
    const double ratio = (sensor.variance - sensor.largest_square / degrees) /
                         std::max(others, fitted ? std::numeric_limits<double>::epsilon() : 1);
    if (!(ratio > least_noise_ratio * least_noise_ratio) ||
        variance_ratio_tail(ratio, independent * degrees, independent * other_degrees) >
            false_alarm / static_cast<double>(sensors.size()))
      continue;
    scatters.back().excess = std::sqrt(sensor.variance / others);
    is_unequal = true;
  }
  if (!is_unequal) return {};
  std::ranges::stable_sort(scatters, {},
                           [](const auto& of) { return std::pair(-of.excess, of.row); });
  return scatters;
}

}  // namespace

ResidualPatterns find_patterns(const Measurements& data, Vector residuals, bool sigma_is_inferred,
                               double false_alarm) {
  // An inferred sigma makes the squares sum to the degrees of freedom that the fit left.
  std::optional<double> fitted;
  if (sigma_is_inferred) {
    fitted = std::max(0.0, data.size() - std::inner_product(residuals.begin(), residuals.end(),
                                                            residuals.begin(), 0.0));
  }
  // Two sensors, or two experiments, may share a point.
  const auto sensor = [&](int row) { return std::pair(data.points[row], data.sensor[row]); };
  const auto time = [&](int row) { return data.times[row]; };
  const double z = -normal_quantile(false_alarm);
  std::vector<int> rows(data.size());
  std::iota(rows.begin(), rows.end(), 0);

  std::ranges::stable_sort(rows, {}, [&](int row) { return std::pair(sensor(row), time(row)); });
  std::vector<Sensor> sensors;
  LagOne in_time(residuals);
  for_each_run(rows, sensor, [&](Rows of_sensor) {
    if (of_sensor.size() >= least_repeats) sensors.push_back(remove_mean(of_sensor, residuals));
    in_time.add(of_sensor);
  });
  LagOne in_space(residuals);
  std::ranges::stable_sort(rows, {}, time);
  for_each_run(rows, time,
               [&](Rows at_once) { in_space.add(by_neighbours(at_once, data.points)); });
  // A sensor that moves shares neither its places nor its times.
  if (4 * (in_time.pairs() + in_space.pairs()) < data.size()) {
    in_time.add(rows);
    in_space.add(by_neighbours(rows, data.points));
  }

  // Correlated readings say less about a mean, or a product, than as many independent ones.
  const double memory = std::clamp(in_time.correlation(), 0.0, 0.99);
  ResidualPatterns patterns{in_time.if_above(z, 1),
                            in_space.if_above(z, (1 + memory * memory) / (1 - memory * memory))};
  for (const auto& [row, count, mean, variance, largest_square] : sensors) {
    const double bound = -normal_quantile(false_alarm / (2 * static_cast<double>(sensors.size())));
    const double independent = std::max(1.0, count * (1 - memory) / (1 + memory));
    if (std::abs(mean) > bound * std::sqrt(std::max(variance, 1.0) / independent))
      patterns.offsets.push_back({row, mean});
  }
  std::ranges::sort(patterns.offsets, {},
                    [](const auto& offset) { return -std::abs(offset.mean); });
  patterns.scatters =
      unequal_scatters(sensors, fitted, (1 - memory * memory) / (1 + memory * memory), false_alarm);
  return patterns;
}

}  // namespace eigenbayes::detail
