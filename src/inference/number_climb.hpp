#pragma once

#include "inference/number_cloud.hpp"

namespace eigenbayes::detail::integrator {

/// The log likelihood less |z|^2 / 2.
double height(const Space& space, std::span<const double> u, double log_likelihood);

/// Newton's method for a maximum of the height, with a trust region in z and derivatives by
/// differences. It says which points it wants and is told their likelihoods, so that several
/// climbs can share a batch.
class Climb {
 public:
  Climb(const Space& space, Vector start, double log_likelihood);

  /// None once the climb has ended.
  const std::vector<Vector>& wanted() const { return wanted_; }
  void advance(std::span<const double> log_likelihoods);

  /// About the best point so far, from the latest curvature.
  const Normal& normal() const { return normal_; }
  double log_likelihood() const { return log_likelihood_; }
  double height() const { return integrator::height(*space_, normal_.mean, log_likelihood_); }

 private:
  enum class Stage : std::uint8_t { differences, step, longer_step };

  void ask_differences();
  void take_differences(std::span<const double> values);
  void ask_step();
  void take_step(double value);
  void ask_longer_step();
  void move_to(Vector point, double value);
  double distance_in_z(std::span<const double> point) const;

  const Space* space_;
  Normal normal_;
  double log_likelihood_;
  Stage stage_ = Stage::differences;
  std::vector<Vector> wanted_;
  double spacing_ = 1e-2;  ///< of the differences, in sds
  double radius_ = 2;
  Vector gradient_;  ///< along the root's rows, in which the curvature is the identity
  Vector step_;
  double predicted_ = 0;
  bool settled_ = false;  ///< whether the last two curvatures were alike
  int iterations_ = 0;
};

}  // namespace eigenbayes::detail::integrator
