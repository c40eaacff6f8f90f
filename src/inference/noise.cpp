#include "inference/noise.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace eigenbayes::detail {
namespace {

/// Steps that differ by less than this fraction are even, but for the rounding of their times.
constexpr double same_step = 1e-10;

int count_sensors(const NoiseModel& model) {
  return model.sensor.empty() ? 0 : *std::max_element(model.sensor.begin(), model.sensor.end()) + 1;
}

/// The rows in an order in which no sensor's time goes back. Ties keep the table's order.
std::vector<int> order_in_time(const NoiseModel& model) {
  std::vector<int> order(model.times.size());
  std::iota(order.begin(), order.end(), 0);
  Vector latest(count_sensors(model), -std::numeric_limits<double>::infinity());
  const bool sorted = std::all_of(order.begin(), order.end(), [&](int row) {
    return std::exchange(latest[model.sensor[row]], model.times[row]) <= model.times[row];
  });
  if (!sorted) {
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return model.times[a] < model.times[b]; });
  }
  return order;
}

/// What is left of the noise after a step in time.
struct Decay {
  Decay() = default;
  Decay(double length, double correlation_time)
      : step(length),
        correlation(std::exp(-length / correlation_time)),
        gain(1 / std::sqrt(-std::expm1(-2 * length / correlation_time))),
        log_variance(-2 * std::log(gain)) {}

  double step = 0;
  double correlation = 0;
  double gain = 1;
  double log_variance = 0;
};

struct Series {
  int last = -1;  ///< its latest row
  int next = -1;  ///< the series for one more reading of the sensor at the same time
  Decay decay;    ///< over its latest step
};

/// With s = 1 + u'u, these f give I + f u u' = (I + u u')^p, for p = 1/2, -1/2 and -1.
double for_root(double s) { return 1 / (1 + std::sqrt(s)); }
double for_inverse_root(double s) { return -1 / (s + std::sqrt(s)); }
double for_inverse(double s) { return -1 / s; }

}  // namespace

Noise::Noise(Vector sigma) : precision_root_(std::move(sigma)) {
  for (double& value : precision_root_) value = 1 / value;
}

Noise::Noise(const NoiseModel& model) : Noise(model.sigma) {
  model_ = {.offset = model.offset, .own = model.own};
  if (model.correlation_time > 0 || !model.own.empty()) link_in_time(model);
  if (model.offset == 0) return;
  model_.sensor = model.sensor;
  for (int row = 0; row < size(); ++row) whitened_offset_.push_back(model.offset_of(row));
  whiten_in_time(as_writable_column(whitened_offset_));
  stretches_.assign(count_sensors(model), 1.0);
  for (int i = 0; i < size(); ++i)
    stretches_[model_.sensor[i]] += whitened_offset_[i] * whitened_offset_[i];
}

void Noise::link_in_time(const NoiseModel& model) {
  std::vector<Series> series(count_sensors(model));
  std::vector<int> current(series.size());
  memory_.reserve(size());
  for (const int row : order_in_time(model)) {
    if (model.correlation_time_of(row) == 0) continue;
    const int sensor = model.sensor[row];
    const double time = model.times[row];
    int& at = current[sensor];
    if (series[sensor].last < 0 || model.times[series[sensor].last] != time) {
      at = sensor;
    } else {
      if (series[at].next < 0) {
        series[at].next = static_cast<int>(series.size());
        series.emplace_back();
      }
      at = series[at].next;
    }
    const int previous = std::exchange(series[at].last, row);
    if (previous < 0) continue;
    const double step = time - model.times[previous];
    Decay& decay = series[at].decay;
    if (std::abs(step - decay.step) > same_step * step)
      decay = Decay(step, model.correlation_time_of(row));
    memory_.push_back({row, previous, decay.correlation, decay.gain});
    memory_log_determinant_ += decay.log_variance;
  }
}

void Noise::whiten_in_time(View residuals) const {
  scale_rows(residuals, precision_root_);
  for (std::size_t k = memory_.size(); k-- > 0;) {
    const auto [row, previous, correlation, gain] = memory_[k];
    for (int j = 0; j < residuals.cols; ++j)
      residuals(row, j) = gain * (residuals(row, j) - correlation * residuals(previous, j));
  }
}

Matrix Noise::along_offsets(ConstView block) const {
  Matrix sums(static_cast<int>(stretches_.size()), block.cols);
  for (int i = 0; i < size(); ++i) {
    for (int j = 0; j < block.cols; ++j)
      sums(model_.sensor[i], j) += whitened_offset_[i] * block(i, j);
  }
  return sums;
}

void Noise::stretch_along_offsets(View block, double (*factor)(double)) const {
  if (stretches_.empty()) return;
  Vector factors(stretches_.size());
  std::transform(stretches_.begin(), stretches_.end(), factors.begin(), factor);
  Matrix sums = along_offsets(block);
  scale_rows(sums, factors);
  for (int i = 0; i < size(); ++i) {
    for (int j = 0; j < block.cols; ++j)
      block(i, j) += whitened_offset_[i] * sums(model_.sensor[i], j);
  }
}

void Noise::whiten(View residuals) const {
  whiten_in_time(residuals);
  stretch_along_offsets(residuals, for_inverse_root);
}

void Noise::whiten_transposed(View whitened) const {
  stretch_along_offsets(whitened, for_inverse_root);
  for (const auto& [row, previous, correlation, gain] : memory_) {
    for (int j = 0; j < whitened.cols; ++j) {
      whitened(row, j) *= gain;
      whitened(previous, j) -= correlation * whitened(row, j);
    }
  }
  scale_rows(whitened, precision_root_);
}

void Noise::colour(View whitened) const {
  stretch_along_offsets(whitened, for_root);
  for (const auto& [row, previous, correlation, gain] : memory_) {
    for (int j = 0; j < whitened.cols; ++j)
      whitened(row, j) = whitened(row, j) / gain + correlation * whitened(previous, j);
  }
  for (int i = 0; i < size(); ++i) {
    for (double& value : whitened.row(i)) value /= precision_root_[i];
  }
}

double Noise::log_determinant() const {
  double sum = memory_log_determinant_;
  double last = 1;
  double term = 0;
  for (const double value : precision_root_) {
    if (std::exchange(last, value) != value) term = 2 * std::log(value);
    sum -= term;
  }
  for (const double stretch : stretches_) sum += std::log(stretch);
  return sum;
}

Vector Noise::offsets(std::span<const double> residuals) const {
  Vector means(size());
  if (stretches_.empty()) return means;
  Vector whitened(residuals.begin(), residuals.end());
  whiten_in_time(as_writable_column(whitened));
  const Matrix sums = along_offsets(as_column(whitened));
  for (int i = 0; i < size(); ++i)
    means[i] = model_.offset_of(i) * sums(model_.sensor[i], 0) / stretches_[model_.sensor[i]];
  return means;
}

Vector Noise::innovations(std::span<const double> residuals) const {
  Vector whitened(residuals.begin(), residuals.end());
  whiten_in_time(as_writable_column(whitened));
  stretch_along_offsets(as_writable_column(whitened), for_inverse);
  return whitened;
}

// Let A be L0^-1 dC L0^-T for a derivative dC of the covariance. For two parameters the information
// is tr(A P B P) / 2, with P = I - u u' / (1 + u'u). For sigma A = 2 I. For the correlation time
// A = -(S + S'), where S = d(L0^-1) L0 takes the innovations to their derivatives.
Matrix Noise::information() const {
  const bool has_offsets = !stretches_.empty();
  const Vector& u = whitened_offset_;
  double trace = 0;
  double trace_of_square = 0;
  Vector image(u.size());    // A u
  Vector carried(u.size());  // the part of S'u that later readings send back
  for (std::size_t k = memory_.size(); k-- > 0;) {
    const auto [row, previous, correlation, gain] = memory_[k];
    if (!model_.shares_correlation_time(row)) continue;
    const double on_previous = correlation > 0 ? gain * correlation * std::log(correlation) : 0;
    const double diagonal = -gain * correlation * on_previous;
    if (model_.is_scaled(row)) trace -= 2 * diagonal;
    trace_of_square += 4 * diagonal * diagonal + 2 * on_previous * on_previous;
    if (!has_offsets) continue;
    image[row] =
        -2 * diagonal * u[row] - on_previous * model_.offset_of(row) * precision_root_[previous];
    carried[previous] = on_previous * u[row] + correlation * carried[row];
    carried[row] /= gain;
  }

  Matrix result(2, 2);
  std::vector<bool> is_scaled(stretches_.size());  // for each sensor
  for (int row = 0; row < size(); ++row) {
    if (!model_.is_scaled(row)) continue;
    result(0, 0) += 2;
    if (has_offsets) is_scaled[model_.sensor[row]] = true;
  }
  result(1, 0) = trace;
  result(1, 1) = trace_of_square / 2;
  for (std::size_t i = 0; i < image.size(); ++i) {
    image[i] -= carried[i];
    result(1, 1) -= image[i] * image[i] / stretches_[model_.sensor[i]];
  }
  const Matrix along = has_offsets ? along_offsets(as_column(image)) : Matrix();
  for (int sensor = 0; sensor < along.rows(); ++sensor) {
    const double left = 1 / stretches_[sensor];
    const double share = left * along(sensor, 0);
    result(1, 1) += share * share / 2;
    if (!is_scaled[sensor]) continue;
    result(0, 0) -= 2 * (1 - left * left);
    result(1, 0) -= share * (1 + left);
  }
  result(0, 1) = result(1, 0);
  return result;
}

}  // namespace eigenbayes::detail
