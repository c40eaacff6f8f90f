#include "problem/long_record.hpp"

namespace eigenbayes::detail {
namespace {

/// A smoother's work grows with the knots, and with the square of the other coordinates. Dense
/// algebra's grows with the cube of the knots.
constexpr int most_dense_knots = 2000;
constexpr int least_smoothed_knots = 400;

/// A record with what it refers to.
struct OwnedRecord {
  RecordModel model;
  LagModel lags;
  Matrix statics;
};

/// The readings of the coordinates before the histories', in the table's order.
Matrix static_readings(CoordinateMap& map, const Partition& sensors, int count) {
  Matrix all(sensors.total, count);
  for (int first = 0; first < count; first += 2 * lanes) {
    const int columns = std::min(2 * lanes, count - first);
    Matrix units(map.inputs(), block_width(columns));
    for (int c = 0; c < columns; ++c) units(first + c, c) = 1;
    Matrix mine(map.outputs(), units.cols());
    map.apply(units, mine);
    for (int i = 0; i < mine.rows(); ++i)
      std::copy_n(mine.row(i).begin(), columns, &all(sensors.positions[i], first));
  }
  sensors.comm.sum_in_place(all.values());
  return all;
}

/// False, with `step` left as it is, if step `n` repeats the one before it.
bool fill_step(const LagModel& lags, int n, LagStep& step) {
  if (n > 0 &&
      std::ranges::all_of(lags.parts, [n](const auto& part) { return part.filter->repeats(n); }))
    return false;
  int lag = 0;
  for (const LagModel::Part& part : lags.parts) {
    const ConstView factors = part.filter->step(n);
    for (int j = 0; j < factors.cols; ++j, ++lag) {
      step.decay[lag] = factors(0, j);
      step.before[lag] = factors(1, j);
      step.after[lag] = factors(2, j);
      step.turn[lag] = factors.rows > 3 ? factors(3, j) : 0;
    }
  }
  return true;
}

}  // namespace

bool is_long_record(const ForwardModel& model, const Coordinates& coordinates) {
  int knots = 0;
  for (const Unknown& unknown : model.unknowns)
    knots += unknown.history() != nullptr ? unknown.prior->dimension() : 0;
  const int others = coordinates.of_unknowns() - knots;
  return knots > most_dense_knots || knots > std::max(least_smoothed_knots, 4 * others);
}

std::shared_ptr<RecordModel> make_record(const ForwardModel& model, CoordinateMap& map) {
  const Partition& sensors = model.discretisation.sensors.entries;
  const Comm& comm = sensors.comm;
  const Coordinates& coordinates = map.coordinates();
  const auto owned =
      std::make_shared<OwnedRecord>(OwnedRecord{.lags = map.field_map().lag_model()});
  const LagModel& lags = owned->lags;
  RecordModel& record = owned->model;
  const auto first_history = static_cast<int>(
      std::ranges::find_if(model.unknowns, &Unknown::history) - model.unknowns.begin());
  for (int k = first_history; k < std::ssize(model.unknowns); ++k)
    record.histories.push_back({model.unknowns[k].history()->process(), coordinates.first(k)});
  for (const auto& [unknown, filter, weights] : lags.parts) {
    record.driven_by.insert(record.driven_by.end(), filter->size(), unknown - first_history);
    record.initial.insert(record.initial.end(), filter->size(), filter->initial());
  }
  record.step = [&lags](int n, LagStep& step) { return fill_step(lags, n, step); };

  const int mine = lags.parts.front().weights.rows();
  const auto first_form = static_cast<int>(comm.offset(mine));
  const auto forms = static_cast<int>(comm.sum(std::int64_t{mine}));
  record.weights = Matrix(forms, static_cast<int>(record.driven_by.size()));
  for (int lag = 0; const auto& [unknown, filter, weights] : lags.parts) {
    copy(weights, record.weights.view().row_range(first_form, mine).col_range(lag, weights.cols()));
    lag += weights.cols();
  }
  comm.sum_in_place(record.weights.values());

  Vector form_of(lags.form.begin(), lags.form.end());
  for (double& form : form_of) form += first_form;
  form_of = sensors.gather(form_of);
  const std::vector<int> knots =
      model.unknowns[first_history].history()->knots_at(model.data.times);
  for (int row = 0; row < sensors.total; ++row)
    record.readings.push_back({knots[row], static_cast<int>(form_of[row]), model.data.sensor[row]});
  owned->statics = static_readings(map, sensors, coordinates.first(first_history));
  if (owned->statics.cols() > 0) record.statics = owned->statics;
  record.dimension = coordinates.dimension();
  return {owned, &record};
}

}  // namespace eigenbayes::detail
