#include "inference/record_schedule.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <tuple>

namespace eigenbayes::detail {

RecordSchedule::RecordSchedule(const RecordModel& model)
    : starts_(model.knots().size() + 1), entries_(model.readings.size()) {
  for (const RecordModel::Reading& reading : model.readings) ++starts_[reading.knot + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<int> places = starts_;
  for (int row = 0; row < size(); ++row) {
    const RecordModel::Reading& reading = model.readings[row];
    entries_[places[reading.knot]++] = {row, reading.form, reading.sensor, 0, 1 / reading.sigma, 0};
  }
  number_sensors();
  if (model.correlation_time > 0) number_series();
  // A fixed order within a knot lets stretches repeat, however the rows were given.
  const auto key = [](const Entry& entry) { return std::tie(entry.form, entry.sensor, entry.row); };
  for (std::size_t knot = 0; knot + 1 < starts_.size(); ++knot) {
    const std::span here(entries_.begin() + starts_[knot], entries_.begin() + starts_[knot + 1]);
    if (!std::ranges::is_sorted(here, {}, key)) std::ranges::sort(here, {}, key);
  }
  whiten(model);
  choose_block_length();
}

void RecordSchedule::number_sensors() {
  std::vector<int> numbers;
  for (Entry& entry : entries_) {
    if (entry.sensor >= std::ssize(numbers)) numbers.resize(entry.sensor + 1, -1);
    if (numbers[entry.sensor] < 0) numbers[entry.sensor] = sensors_++;
    entry.sensor = numbers[entry.sensor];
  }
}

/// Each knot's entries must still be in the order of their rows.
void RecordSchedule::number_series() {
  struct Sensor {
    int knot = -1;
    std::size_t repeats = 0;  ///< at that knot
    std::vector<int> series;
  };
  std::vector<Sensor> all(sensors_);
  for (int knot = 0; knot + 1 < std::ssize(starts_); ++knot) {
    for (int i = starts_[knot]; i < starts_[knot + 1]; ++i) {
      Sensor& sensor = all[entries_[i].sensor];
      sensor.repeats = std::exchange(sensor.knot, knot) == knot ? sensor.repeats + 1 : 0;
      if (sensor.repeats == sensor.series.size()) sensor.series.push_back(series_++);
      entries_[i].series = sensor.series[sensor.repeats];
    }
  }
}

// With e the error over sigma and rho = exp(-dt / tau), (e - rho e_last) / sqrt(1 - rho^2) is
// white.
void RecordSchedule::whiten(const RecordModel& model) {
  struct Last {
    double time = -std::numeric_limits<double>::infinity();
    double inverse_sigma = 0;
    double step = -1;
    double rho = 0;
    double boost = 1;
  };
  std::vector<Last> lasts(series_);
  const Vector& knots = model.knots();
  // The product of the gains, as fraction * 2^exponent.
  double fraction = 1;
  std::int64_t exponent = 0;
  for (std::size_t knot = 0; knot < knots.size(); ++knot) {
    for (int i = starts_[knot]; i < starts_[knot + 1]; ++i) {
      Entry& entry = entries_[i];
      if (series_ > 0) {
        Last& last = lasts[entry.series];
        const double step = knots[knot] - last.time;
        if (!(std::abs(step / last.step - 1) <= equal_steps)) {
          last.step = step;
          last.rho = std::exp(-step / model.correlation_time);
          last.boost = 1 / std::sqrt(-std::expm1(-2 * step / model.correlation_time));
        }
        entry.carry = last.boost * last.rho * last.inverse_sigma;
        last.time = knots[knot];
        last.inverse_sigma = entry.gain;
        entry.gain *= last.boost;
      }
      fraction *= entry.gain;
      if (fraction < 1e-100 || fraction > 1e100) {
        int power = 0;
        fraction = std::frexp(fraction, &power);
        exponent += power;
      }
    }
  }
  log_determinant_ = size() * std::log(2 * std::numbers::pi) -
                     2 * (std::log(fraction) + static_cast<double>(exponent) * std::numbers::ln2);
}

// Work and memory are least where a block has about as many knots as the state's covariance has
// rank. Every period up to 15 divides one of these lengths.
void RecordSchedule::choose_block_length() {
  const int knots = static_cast<int>(starts_.size()) - 1;
  constexpr int sampled_knots = 500;
  constexpr int longest = 30;
  const int stride = knots / sampled_knots + 1;
  int most = -1;
  for (const int length : {24, 20, 21, 22, 25, 26, 27, 28, longest}) {
    int matches = 0;
    for (int knot = longest; knot < knots; knot += stride)
      matches += alike(knot, knot - length) ? 1 : 0;
    // An earlier length stands unless this one is clearly better.
    if (matches > most + most / 8) {
      most = matches;
      block_length_ = length;
    }
  }
}

bool RecordSchedule::alike(int knot, int other) const {
  return std::ranges::equal(at(knot), at(other), [](const Entry& a, const Entry& b) {
    return a.form == b.form && a.series == b.series && a.gain == b.gain && a.carry == b.carry;
  });
}

}  // namespace eigenbayes::detail
