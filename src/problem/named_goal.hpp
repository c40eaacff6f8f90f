#pragma once

#include "inference/design_posterior.hpp"
#include "inference/directions.hpp"
#include "problem/coordinates.hpp"
#include "problem/functionals.hpp"

namespace eigenbayes::detail {

/// A functional or a number as the goal of a placement, linearised at some z. All calls are
/// collective over the space group.
class NamedGoal {
 public:
  /// Both must outlive it.
  NamedGoal(const Functionals& all, const std::string& name, const Coordinates& coordinates);

  bool is_affine() const { return quantity_->affine && link_ == Link::identity; }
  /// By the unknowns' coordinates. Nothing if only differences can give it.
  std::optional<Vector> gradient(std::span<const double> z) const;
  /// On the directions and then the numbers. Nothing if the goal has no value near z.
  std::optional<DesignPosterior> prior(std::span<const double> z,
                                       const std::optional<Vector>& gradient,
                                       const Directions& directions) const;

 private:
  double at(std::span<const double> z) const;
  /// By forward differences along the first `count` columns of a block.
  Vector slopes(std::span<const double> z, const Matrix& block, int count) const;

  const Quantity* quantity_;
  int entry_;
  Link link_;
  const Coordinates& coordinates_;
};

/// The step of a number's coordinate in a central difference. It is long beside the solvers'
/// errors.
constexpr double number_step = 1e-2;

}  // namespace eigenbayes::detail
