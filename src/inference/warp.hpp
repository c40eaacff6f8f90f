#pragma once

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A change z = g(y) of single coordinates, under which skewed marginals become nearly Gaussian.
///
/// With t = (y - centre) / width, a bent coordinate is centre + width (t + bend (sqrt(1 + t^2) -
/// 1)). Its slope passes from 1 - bend to 1 + bend, so Gaussian tails stay Gaussian. That suits a
/// value which the readings hold on one side, and only the prior on the other.
class Warp {
 public:
  Warp() = default;
  /// From what table() gave.
  explicit Warp(const Matrix& table);
  /// By penalised maximum likelihood, from a row for each draw. It bends nothing unless some
  /// coordinate gains clearly.
  static Warp fit(ConstView draws);

  bool is_empty() const { return bends_.empty(); }
  Matrix table() const;

  /// From y to z, and back.
  void apply(std::span<double> values) const;
  void invert(std::span<double> values) const;
  /// Returns log det g'(y). Unless `gradient` is empty, turns that of an energy by z into that of
  /// the energy less this logarithm by y.
  double pull_back(std::span<const double> y, std::span<double> gradient) const;

 private:
  struct Bend {
    int coordinate;
    double centre;
    double width;
    double bend;
  };
  std::vector<Bend> bends_;
};

}  // namespace eigenbayes::detail
