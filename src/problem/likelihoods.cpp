#include "problem/likelihoods.hpp"

#include <fmt/format.h>

#include "fem/integration.hpp"
#include "inference/forward_potential.hpp"
#include "inference/linear_potential.hpp"
#include "inference/reduced_map.hpp"
#include "priors/series.hpp"

namespace eigenbayes::detail {
namespace {

/// The misfit in the reduced map's coordinates. What the data have outside them is a constant.
class ReducedLikelihood {
 public:
  ReducedLikelihood(const ForwardModel& model, InputMap inputs)
      : model_(model),
        centre_(
            values_at(model.discretisation.mesh, model.unknowns[0].centre(), model.map().sites(0))),
        map_(
            model.map(), model.noise(), space(),
            [&](int number) { return combine(inputs(model.test_draw(number)), -1, centre_); },
            model.negligible_response()) {
    if (inputs.is_affine()) {
      linear_.emplace(composed(inputs));
      return;
    }
    central_readings_ = evaluate_at(map_, centre_);
    potential_.emplace(model.inputs_of(model.map(), Use::many), map_,
                       Noise(Vector(map_.outputs(), 1.0)), space());
  }

  int rank() const { return map_.rank(); }

  Potential& potential(const Vector& data) {
    auto [inside, squared_remainder] =
        map_.project(combine(sensors().select(data), -1, model_.offset()));
    if (linear_) {
      linear_->set_data(std::move(inside), squared_remainder / 2);
      return *linear_;
    }
    inside.resize(map_.outputs());
    potential_->set_data(combine(inside, 1, central_readings_), squared_remainder / 2);
    return *potential_;
  }

  /// The coordinates of the readings less the offset, on every rank.
  void coordinates(std::span<const double> z, std::span<double> values) {
    if (linear_) {
      multiply(linear_->matrix(), Op::plain, z, values);
      return;
    }
    potential_->evaluate(z, {});
    std::ranges::copy(combine(potential_->readings(), -1, central_readings_), values.begin());
    space().broadcast_in_place(values);
  }

  Vector to_table(const Vector& coordinates) const {
    return sensors().gather(combine(model_.offset(), 1, map_.expand(coordinates)));
  }

 private:
  const Comm& space() const { return model_.discretisation.grid.space; }
  const Partition& sensors() const { return model_.discretisation.sensors.entries; }

  Matrix composed(const InputMap& inputs) const {
    Matrix result(rank(), inputs.dimension());
    for (int k = 0; k < rank(); ++k)
      inputs.apply_transposed(as_column(map_.matrix().row(k)), as_writable_column(result.row(k)));
    space().sum_in_place(result.values());
    return result;
  }

  const ForwardModel& model_;
  Vector centre_;  ///< the inputs whose readings are the offset
  ReducedMap map_;
  Vector central_readings_;
  std::optional<LinearPotential> linear_;
  std::optional<ForwardPotential> potential_;
};

TallMatrix readings_of_modes(const ForwardModel& model, const Series& series, ColumnStore& store,
                             Log& log) {
  const Space& space = model.discretisation.level.space;
  FieldMap& map = model.map();
  const SparseRows at_sites = space.evaluation(map.sites(0));
  Matrix inputs;
  return map_basis(
      series.basis, series.modes, space, model.discretisation.grid, map.outputs(), store,
      [&](const Matrix& modes, View readings) {
        if (inputs.cols() != modes.cols()) inputs = Matrix(map.inputs(), modes.cols());
        at_sites.apply(modes, inputs);
        map.apply(inputs, readings);
      },
      [&](int done) {
        log.progress(fmt::format("time-stepping: {} of {} modes", done, series.modes));
        if (!store.keeps()) log.stopping_point();
      });
}

/// Appends the readings of the prior's coordinates beyond its modes.
TallMatrix with_added_directions(const ForwardModel& model, const TallMatrix& of_modes, Log& log) {
  const ProcessGrid& grid = model.discretisation.grid;
  FieldMap& map = model.map();
  const InputMap inputs = model.inputs_of(map, Use::few);
  TallMatrix all(grid, map.outputs(), inputs.dimension());
  copy(of_modes.local(), all.local());
  constexpr int width = 2 * lanes;
  Matrix units(inputs.dimension(), width * grid.ensemble.size());
  Matrix changes(map.inputs(), units.cols());
  Matrix readings(map.outputs(), width);
  for (int done = of_modes.cols(); done < all.cols(); done += units.cols()) {
    log.progress(fmt::format("time-stepping: {} of {} directions", done, all.cols()));
    log.stopping_point();
    units.set_zero();
    for (int k = 0; k < std::min(units.cols(), all.cols() - done); ++k) units(done + k, k) = 1;
    inputs.apply(units, changes);
    const int first = std::min(done + width * grid.ensemble.rank(), all.cols());
    const Range mine{first, std::min(first + width, all.cols())};
    if (mine.size() > 0) map.apply(Matrix(changes.view().col_range(first - done, width)), readings);
    all.deliver_columns(mine, readings);
  }
  return all;
}

}  // namespace

Vector ReadingsQuantity::at(std::span<const double> z) const {
  Vector values(quantity.entries.size());
  quantity.evaluate_latent(z, values);
  return to_table(values);
}

FittedModel matrix_likelihood(const ForwardModel& model, ColumnStore& store, bool keep, Log& log) {
  const Series& series = *model.unknowns[0].prior->series();
  const ProcessGrid& grid = model.discretisation.grid;
  const Partition& sensors = model.discretisation.sensors.entries;
  const Vector& weights = model.unknowns[0].prior->properties().coefficient_scales;
  const auto matrix = std::make_shared<TallMatrix>(readings_of_modes(model, series, store, log));
  if (keep) store.save(*matrix, series.basis.values, matrix->cols());
  if (std::ssize(weights) > series.modes) *matrix = with_added_directions(model, *matrix, log);

  const auto rows_here = [share = matrix->share()](const Vector& of_space_rank) {
    return Vector(of_space_rank.begin() + share.begin, of_space_rank.begin() + share.end);
  };
  return {{.linear = LinearProblem{grid.world, matrix->local(), weights,
                                   rows_here(sensors.select(model.data.sigma)), spread_entries},
           .linear_data =
               [&, rows_here](const Vector& data) {
                 return rows_here(combine(sensors.select(data), -1, model.offset()));
               }},
          {{.entries = sensors,
            .affine = std::make_shared<DenseMap>(matrix->local(), weights, model.offset(),
                                                 grid.ensemble, matrix)},
           [&](const Vector& mine) { return sensors.gather(mine); }}};
}

FittedModel reduced_likelihood(const ForwardModel& model, Log& log) {
  const auto reduced =
      std::make_shared<ReducedLikelihood>(model, model.inputs_of(model.map(), Use::few));
  log.say(fmt::format("time-stepping: the readings span {} directions", reduced->rank()));
  return {{.potential = [reduced](const Vector& data) -> Potential& {
            return reduced->potential(data);
          }},
          {Quantity::whole(reduced->rank(),
                           [reduced](std::span<const double> z, std::span<double> values) {
                             reduced->coordinates(z, values);
                           }),
           [reduced](const Vector& coordinates) { return reduced->to_table(coordinates); }}};
}

FittedModel direct_likelihood(const ForwardModel& model) {
  const Partition& sensors = model.discretisation.sensors.entries;
  const auto potential = std::make_shared<ForwardPotential>(
      model.inputs_of(model.map(), Use::many), model.map(), model.noise(), sensors.comm);
  return {
      {.potential = [&, potential](const Vector& data) -> Potential& {
        potential->set_data(sensors.select(data));
        return *potential;
      }},
      {{.entries = sensors,
        .function = [potential](std::span<const double> z,
                                std::span<double> values) { potential->readings_at(z, values); }},
       [&](const Vector& mine) { return sensors.gather(mine); }}};
}

}  // namespace eigenbayes::detail
