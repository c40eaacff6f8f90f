#pragma once

#include "spectral/box_kernel.hpp"

namespace eigenbayes::detail {

/// The pointwise variance of a series beyond its computed modes, the sum of
/// (lambda / unit)^-alpha e(x)^2 over all the others, where lambda includes the shift and `unit` is
/// the last computed one.
///
/// The power is an integral over the heat kernel at all times. After a time t0 of a few 1 / lambda,
/// the computed modes are all there is. Before it the kernel is local, and is that of the box which
/// the domain looks like from x. What the two kernels differ by at t0 shows how wrong the box is,
/// as at a curved wall or a corner, and corrects the earlier times too.
class TailVariance {
 public:
  /// `eigenvalues` are the Laplacian's. Collective.
  TailVariance(const Space& space, const std::vector<bool>& fixed,
               std::span<const double> eigenvalues, double alpha, double shift);

  double alpha() const { return alpha_; }
  double unit() const { return unit_; }
  /// The variance's integral over the domain. Where it is a minor part of the whole series', it is
  /// good to a few percent, unless it is wanted `by_itself`. Collective.
  double integral(const Space& space, bool by_itself = false) const;
  /// The variance, from the modes' values at x.
  double operator()(const Point& x, std::span<const double> modes) const;

  /// The part of the tail's covariance that belongs to the times up to some end.
  struct ShortTimes {
    double end;
    ShortTimeKernel kernel;  ///< of the whole series
    Vector of_modes;         ///< the computed modes' variances in it, which are not the tail's
  };
  ShortTimes short_times(double end) const;
  /// Its variance. With the later times of the tail on a mesh, it gives the whole at a finer scale.
  double variance(const ShortTimes& part, const Point& x, std::span<const double> modes,
                  bool corrects_box = true) const;

  /// t0. It is 0 for a prior so smooth that the split would lose all its digits. Its tail is that
  /// of the next few modes, and too small to matter much.
  double split_time() const { return split_.end; }
  LocalBox box_at(const Point& x) const { return walls_.box_at(x, reach_); }

 private:
  double beyond_computed(const std::function<double(double lambda)>& term) const;
  double correction(double end, double error, double later_error) const;
  double density(std::span<const double> modes) const;

  int dim_;
  double alpha_;
  double shift_;
  Vector eigenvalues_;
  double unit_;
  Walls walls_;
  ShortTimes split_;
  double reach_;
  /// Each mode's heat kernel at t0 and at a later time, and the same summed over the other modes.
  std::array<Vector, 2> decay_;
  std::array<double, 2> later_decay_{};
  double late_tail_ = 0;  ///< the other modes' variance after t0
};

}  // namespace eigenbayes::detail
