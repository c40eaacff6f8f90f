#pragma once

#include <optional>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// What is said of the noise of this rank's readings, which include all those of their sensors.
struct NoiseModel {
  Vector sigma;
  std::vector<int> sensor;  ///< each reading's; may be empty if the noise is independent
  Vector times;
  double offset = 0;            ///< the sd of each sensor's constant error
  double correlation_time = 0;  ///< a sensor's noise has the correlation exp(-dt / this)

  /// Where tables differ in their noise, each reading's own, which is the same along a sensor.
  struct Own {
    double offset = 0;
    std::optional<double> correlation_time;  ///< unless it has the model's
    bool is_scaled = true;                   ///< by a factor on sigma
  };
  std::vector<Own> own;

  double offset_of(int row) const { return own.empty() ? offset : own[row].offset; }
  bool shares_correlation_time(int row) const { return own.empty() || !own[row].correlation_time; }
  double correlation_time_of(int row) const {
    return own.empty() ? correlation_time : own[row].correlation_time.value_or(correlation_time);
  }
  bool is_scaled(int row) const { return own.empty() || own[row].is_scaled; }
  void scale_sigma(double factor) {
    for (int row = 0; row < std::ssize(sigma); ++row) sigma[row] *= is_scaled(row) ? factor : 1;
  }
};

/// The Gaussian noise of this rank's readings. With L L' its covariance, whitening is L^-1. Blocks
/// have a row for each reading, every call takes linear time, and none communicates.
///
/// L = L0 (I + u u')^(1/2) for each sensor. L0 is the Cholesky factor in time of the noise without
/// the offset, whose inverse has two entries a row, and u = offset L0^-1 1.
class Noise {
 public:
  /// Independent noise with these standard deviations.
  explicit Noise(Vector sigma);
  /// Two readings of a sensor have the covariance
  /// sigma_i sigma_j exp(-|t_i - t_j| / correlation_time) + offset^2. The rows may be in any order.
  /// A sensor's second, third and later readings at the very same time each form a series of their
  /// own, which shares only the offset. Sensors are numbered from 0, and numbers may be skipped.
  explicit Noise(const NoiseModel& model);

  int size() const { return static_cast<int>(precision_root_.size()); }
  void whiten(View residuals) const;
  void whiten_transposed(View whitened) const;
  /// The inverse of whiten().
  void colour(View whitened) const;
  /// This rank's share of log det(L L').
  double log_determinant() const;

  /// For each reading, the posterior mean of its sensor's offset, given these residuals.
  Vector offsets(std::span<const double> residuals) const;
  /// The residuals less those offsets, whitened in time.
  Vector innovations(std::span<const double> residuals) const;

  /// This rank's share of the Fisher information, 2 by 2, on the logarithms of a factor on
  /// sigma and of the model's correlation time.
  Matrix information() const;

 private:
  /// In units of sigma, the noise of `row` is `correlation` times that of `previous`, plus a
  /// standard normal innovation over `gain`.
  struct Memory {
    int row = 0;
    int previous = 0;
    double correlation = 0;
    double gain = 1;
  };

  void link_in_time(const NoiseModel& model);
  /// L0^-1
  void whiten_in_time(View residuals) const;
  /// u'x for each sensor, a row each.
  Matrix along_offsets(ConstView block) const;
  /// x += factor(1 + u'u) u u'x, for each sensor.
  void stretch_along_offsets(View block, double (*factor)(double)) const;

  Vector precision_root_;
  std::vector<Memory> memory_;  ///< in the order of time for each sensor
  double memory_log_determinant_ = 0;

  NoiseModel model_;        ///< without its sigma and times
  Vector whitened_offset_;  ///< u
  Vector stretches_;        ///< 1 + u'u for each sensor; empty without offsets
};

}  // namespace eigenbayes::detail
