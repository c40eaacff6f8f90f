#include "problem/coordinate_map.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Up to this many readings are pulled back to the coordinates, each once.
constexpr int most_multiplied_out = 256;

/// The readings at the map's present numbers.
class AffineReadings final : public AffineMap {
 public:
  AffineReadings(std::shared_ptr<CoordinateMap> map, Partition rows)
      : AffineMap(map->coordinates().dimension(), at_zero(*map, rows)),
        map_(std::move(map)),
        rows_(std::move(rows)) {}

  void apply(ConstView z, View values) const override {
    Matrix mine(map_->outputs(), z.cols);
    map_->apply(z.row_range(0, map_->inputs()), mine);
    set_zero(values);
    for (int k = 0; k < mine.rows(); ++k)
      add_scaled(1, mine.row(k), values.row(rows_.positions[k]));
    rows_.comm.sum_in_place(values.values());
  }

  void apply_transposed(ConstView weights, View z) const override {
    Matrix mine(map_->outputs(), weights.cols);
    for (int k = 0; k < mine.rows(); ++k)
      add_scaled(1, weights.row(rows_.positions[k]), mine.row(k));
    set_zero(z);
    map_->apply_transposed(mine, z.row_range(0, map_->inputs()));
    rows_.comm.sum_in_place(z.values());
  }

  // A further column reuses the factorisations, and shares each sweep with the rest of its block.
  double cost() const override { return map_->cost() / (4 * lanes); }

 private:
  static Vector at_zero(CoordinateMap& map, const Partition& rows) {
    return rows.gather(evaluate_at(map, Vector(map.inputs())));
  }

  std::shared_ptr<CoordinateMap> map_;
  Partition rows_;
};

}  // namespace

CoordinateMap::CoordinateMap(const ForwardModel& model, Coordinates coordinates,
                             std::shared_ptr<FieldMap> map, Use use)
    : coordinates_(std::move(coordinates)),
      map_(std::move(map)),
      inputs_(model.inputs_of(*map_, use)),
      is_affine_(model.physics.traits().is_linear && inputs_.is_affine()),
      cost_(map_->cost() + model.discretisation.grid.space.sum(inputs_.cost())) {
  for (auto k = static_cast<int>(model.unknowns.size()) - 1; k >= 0; --k) {
    if (model.unknowns[k].is_on_body() && model.physics.role(k).is_initial) initial_ = k;
  }
}

bool CoordinateMap::set_numbers(std::span<const double> values) {
  if (coordinates_.numbers().maps_take_scale())
    prior_factor_ = coordinates_.numbers().prior_factor(values);
  return map_->set_numbers(values.first(coordinates_.numbers().of_equation));
}

Vector CoordinateMap::readings_at(std::span<const double> z) {
  Vector readings(outputs(), NAN);
  if (set_numbers(coordinates_.values(z)))
    evaluate(as_column(z.first(inputs())), as_writable_column(readings));
  return readings;
}

void CoordinateMap::scale(View z) const {
  if (prior_factor_ == 1) return;
  for (double& value : z.row_range(0, coordinates_.first(1)).values()) value *= prior_factor_;
}

void CoordinateMap::multiply_by_slopes(Matrix& block) const {
  if (slopes_.rows() == 1) return scale_rows(block, slopes_.row(0));
  for (int c = 0; c < slopes_.rows(); ++c) {
    for (int i = 0; i < block.rows(); ++i) block(i, c) *= slopes_(c, i);
  }
}

void CoordinateMap::evaluate(ConstView unknowns, View readings) {
  Matrix z(unknowns);
  scale(z);
  Matrix values(map_->inputs(), z.cols());
  if (!inputs_.is_affine()) slopes_ = Matrix(z.cols(), map_->inputs());
  for (int c = 0; c < z.cols(); ++c) {
    const Vector column = inputs_(z.column(c));
    values.set_column(c, column);
    if (!inputs_.is_affine()) inputs_.slopes(column, slopes_.row(c));
  }
  map_->evaluate(values, readings);
}

void CoordinateMap::apply(ConstView changes, View readings) {
  Matrix z(changes);
  scale(z);
  Matrix values(map_->inputs(), z.cols());
  inputs_.apply(z, values);
  multiply_by_slopes(values);
  map_->apply(values, readings);
}

void CoordinateMap::apply_transposed(ConstView weights, View gradients) {
  Matrix on_inputs(map_->inputs(), weights.cols);
  map_->apply_transposed(weights, on_inputs);
  multiply_by_slopes(on_inputs);
  inputs_.apply_transposed(on_inputs, gradients);
  scale(gradients);
}

Quantity readings_quantity(const std::shared_ptr<CoordinateMap>& map, const Partition& rows,
                           std::shared_ptr<const Remainder> remainder, bool few) {
  const Coordinates& coordinates = map->coordinates();
  Quantity result =
      Quantity::whole(rows.total, [map, rows](std::span<const double> z, std::span<double> values) {
        rows.gather(map->readings_at(z), values);
      });
  result.remainder = coordinates.scaled(map->initial(), remainder);
  if (!map->is_affine()) return result;

  const auto given = [map, rows, remainder = std::move(remainder),
                      few](std::span<const double> values) {
    if (!values.empty()) map->set_numbers(values);
    std::shared_ptr<const AffineMap> affine = std::make_shared<AffineReadings>(map, rows);
    if (few && rows.total <= std::min(most_multiplied_out, map->inputs()))
      affine = multiplied_out(*affine, Op::transposed);
    Quantity fixed = Quantity::whole(std::move(affine));
    fixed.remainder = map->coordinates().scaled(map->initial(), remainder, values);
    return fixed;
  };
  if (coordinates.numbers().of_model() == 0) return given({});
  result.given = given;
  return result;
}

}  // namespace eigenbayes::detail
