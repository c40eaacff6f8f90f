#pragma once

#include <array>
#include <cmath>
#include <numbers>

namespace eigenbayes::detail {

/// The spectral density of a field away from the boundary: its variance is the integral of
/// amplitude (k^2 + shift)^-alpha d^d k / (2 pi)^d. Both the whole series and the Matérn field have
/// one, so both have detail finer than any mesh.
struct Spectrum {
  int dim;
  double alpha;
  double shift;
  double log_amplitude;
  /// A mesh carries the field faithfully up to this wavenumber, times the nodes' spacing.
  double resolved_phase;

  double density(double k) const { return std::exp(log_amplitude - alpha * std::log(squared(k))); }
  /// The number of modes below k in a unit of volume.
  double modes_below(double k) const { return shell() * std::pow(k, dim) / dim; }
  /// The variance at wavenumbers above k. It is exact in 2D, and otherwise for k^2 >> shift.
  double variance_above(double k) const {
    return shell() * density(k) * std::pow(squared(k), dim / 2.0) / (2 * alpha - dim);
  }
  /// The inverse of that.
  double wavenumber_with(double variance) const {
    const double log_squared =
        (std::log(variance * (2 * alpha - dim) / shell()) - log_amplitude) / (dim / 2.0 - alpha);
    return std::sqrt(std::max(std::exp(log_squared) - std::max(shift, 0.0), 0.0));
  }

 private:
  double squared(double k) const { return k * k + std::max(shift, 0.0); }
  /// The surface of the unit sphere, over (2 pi)^d.
  double shell() const {
    using std::numbers::pi;
    return std::array{1 / pi, 1 / (2 * pi), 1 / (2 * pi * pi)}[dim - 1];
  }
};

}  // namespace eigenbayes::detail
