#pragma once

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// The Gaussian noise of this rank's readings. With L L' its covariance, whitening is L^-1. Blocks
/// have a row for each reading, and no call communicates.
class Noise {
 public:
  /// Independent noise with these standard deviations.
  explicit Noise(Vector sigma);

  int size() const { return static_cast<int>(precision_root_.size()); }
  void whiten(View residuals) const;
  void whiten_transposed(View whitened) const { whiten(whitened); }
  /// The inverse of whiten().
  void colour(View whitened) const;
  /// This rank's share of log det(L L').
  double log_determinant() const;

 private:
  Vector precision_root_;
};

}  // namespace eigenbayes::detail
