#pragma once

#include "problem/unknown.hpp"

namespace eigenbayes::detail {

/// The numbers that end z: the equation's, then the prior's scale, then the noise's.
struct NumberSet {
  std::vector<Number> all;
  int of_equation = 0;
  std::optional<int> scale, sigma, correlation_time;
  /// The values at which the first unknown's prior, and the data's sigma, are as they were built.
  double scale_unit = 1;
  double sigma_unit = 1;

  int of_model() const { return of_equation + (scale ? 1 : 0); }
  /// The factor on the first unknown's coordinates.
  double prior_factor(std::span<const double> values) const {
    return scale ? values[*scale] / scale_unit : 1;
  }
};

/// How z divides among the unknowns and the numbers.
class Coordinates {
 public:
  /// The unknowns' priors must be closed.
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
  /// `remainder` for fixed values of the numbers, if the prior's scale is among them.
  std::shared_ptr<const Remainder> scaled(const std::shared_ptr<const Remainder>& remainder,
                                          std::span<const double> values) const;
  /// The same for any z.
  std::shared_ptr<const Remainder> scaled(const std::shared_ptr<const Remainder>& remainder) const;

 private:
  std::vector<int> firsts_{0};
  NumberSet numbers_;
};

}  // namespace eigenbayes::detail
