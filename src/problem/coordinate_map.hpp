#pragma once

#include "inference/numbered_problem.hpp"
#include "problem/coordinates.hpp"
#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

/// One of a model's maps as a function of the coordinates: the priors, their links, and the
/// equation. All calls are collective over the space group.
class CoordinateMap final : public NumberedMap {
 public:
  /// `model` must outlive it. Collective over the whole grid.
  CoordinateMap(const ForwardModel& model, Coordinates coordinates, std::shared_ptr<FieldMap> map,
                Use use);

  const Coordinates& coordinates() const { return coordinates_; }
  FieldMap& field_map() const { return *map_; }
  /// The first unknown that is an initial state, or else 0. Readings at t = 0 have its remainder.
  int initial() const { return initial_; }
  /// Whether it is affine once the numbers are given.
  bool is_affine() const { return is_affine_; }
  /// This rank's readings for a whole z, whose numbers it sets. They are NaN if it has no solution.
  Vector readings_at(std::span<const double> z);

  int inputs() const override { return coordinates_.of_unknowns(); }
  int outputs() const override { return map_->outputs(); }
  bool set_numbers(std::span<const double> values) override;
  void evaluate(ConstView unknowns, View readings) override;
  void apply(ConstView changes, View readings) override;
  void apply_transposed(ConstView weights, View gradients) override;
  double cost() const override { return cost_; }

 private:
  void scale(View z) const;
  void multiply_by_slopes(Matrix& block) const;

  Coordinates coordinates_;
  std::shared_ptr<FieldMap> map_;
  InputMap inputs_;
  bool is_affine_;
  double cost_;
  int initial_ = 0;
  double prior_factor_ = 1;
  Matrix slopes_;  ///< of the links, with a row for each column that was evaluated
};

/// A map's readings as a quantity that every rank has whole. Each reading is added to its entry of
/// `rows`. With `few`, affine forms are multiplied out where that is cheap.
Quantity readings_quantity(const std::shared_ptr<CoordinateMap>& map, const Partition& rows,
                           std::shared_ptr<const Remainder> remainder, bool few);

}  // namespace eigenbayes::detail
