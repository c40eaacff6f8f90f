#pragma once

#include "problem/unknown.hpp"

namespace eigenbayes::detail {

/// The numbers that end z: the equation's, the priors' shapes, the prior's scale, and the noise's.
struct NumberSet {
  std::vector<Number> all;
  int of_equation = 0;
  int of_shapes = 0;
  std::optional<int> scale, sigma, correlation_time;
  /// The values at which the first unknown's prior, and the data's sigma, are as they were built.
  double scale_unit = 1;
  double sigma_unit = 1;

  /// With unknown shapes, maps and quantities take plain coordinates, and a method applies the
  /// shapes and the scale. Otherwise they apply the scale themselves.
  bool maps_take_scale() const { return scale && of_shapes == 0; }
  int of_model() const { return of_equation + (maps_take_scale() ? 1 : 0); }
  /// The factor on the first unknown's prior.
  double prior_factor(std::span<const double> values) const {
    return scale ? values[*scale] / scale_unit : 1;
  }
};

/// How z divides among the unknowns and the numbers.
class Coordinates {
 public:
  /// The unknowns' priors must be closed, and outlive it.
  Coordinates(std::span<const Unknown> unknowns, NumberSet numbers);

  const NumberSet& numbers() const { return numbers_; }
  int first(int unknown) const { return firsts_[unknown]; }
  /// How many come before the numbers.
  int of_unknowns() const { return firsts_.back(); }
  int dimension() const { return of_unknowns() + static_cast<int>(numbers_.all.size()); }
  /// The values of the numbers in z.
  Vector values(std::span<const double> z) const;

  /// A quantity of one unknown's own coordinates, as one of z.
  Quantity embed(int unknown, Quantity own) const;
  /// An unknown history at some of its knots. Collective.
  Quantity history(int unknown, const Unknown& history, const Vector& times) const;
  /// One of the numbers' values.
  Quantity number(int position) const;
  /// An unknown's `remainder` for any z, whose numbers may scale it.
  std::shared_ptr<const Remainder> scaled(int unknown,
                                          const std::shared_ptr<const Remainder>& remainder) const;
  /// The same for fixed values of the numbers that maps take.
  std::shared_ptr<const Remainder> scaled(int unknown,
                                          const std::shared_ptr<const Remainder>& remainder,
                                          std::span<const double> values) const;
  /// The prior of all the unknowns' plain coordinates, for these values of the numbers.
  std::shared_ptr<const Reshaping> reshaping(std::span<const double> values) const;

 private:
  /// Empty if the unknown has no shapes.
  PriorChange change_of(int unknown, std::span<const double> values) const;

  std::span<const Unknown> unknowns_;
  std::vector<int> first_shapes_;  ///< each unknown's, among the numbers
  std::vector<int> firsts_{0};
  NumberSet numbers_;
};

}  // namespace eigenbayes::detail
