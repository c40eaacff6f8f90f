#include "inference/record_posterior.hpp"

#include <cmath>
#include <limits>

#include "core/error.hpp"
#include "inference/gaussian_marginals.hpp"
#include "inference/history_values.hpp"
#include "inference/long_record.hpp"
#include "linalg/dense.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {
namespace {

/// Vectors as long as z are taken this many at a time, which bounds the memory.
constexpr int columns_at_once = 2 * lanes;

/// A problem's record with its noise, and the data that its linear part must explain.
struct GivenRecord {
  GivenRecord(const NumberedProblem& problem, std::span<const double> values, const Vector& data) {
    Vector known(problem.map->outputs());
    problem.map->evaluate(as_column(Vector(problem.map->inputs())), as_writable_column(known));
    residuals = combine(data, -1, problem.sensors.gather(known));

    owner = problem.record();
    model = *owner;
    if (std::ssize(model.readings) != problem.sensors.total)
      refuse("A record has {} of {} readings.", model.readings.size(), problem.sensors.total);
    const NoiseModel noise = problem.noise_at(values);
    const Vector sigma = problem.sensors.gather(noise.sigma);
    for (std::size_t row = 0; row < sigma.size(); ++row) model.readings[row].sigma = sigma[row];
    model.correlation_time = noise.correlation_time;
    model.offset = noise.offset;
    model.dimension = problem.dimension();
  }

  std::shared_ptr<const RecordModel> owner;  ///< keeps the model's `step` and `statics` valid
  RecordModel model;
  Vector residuals;
};

class RecordPosterior final : public Posterior {
 public:
  RecordPosterior(const GivenRecord& given, std::uint64_t seed)
      : record_(given.model, given.residuals), seed_(seed) {
    report_ = {.method = "conjugate", .log_evidence = record_.log_evidence()};
  }

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override {
    if (!quantity.affine) return marginals_from_draws(*this, quantity, level);
    Vector all = variances(quantity);
    if (quantity.remainder) add_scaled(1, quantity.remainder->variances, all);
    const Vector centre = (*quantity.affine)(record_.mean());
    return linked_marginals(
        quantity, normal_intervals(Vector(all.size()), all, level, limits_beyond(quantity, centre)),
        centre);
  }

  Matrix draws(const Quantity& quantity, int count) const override {
    Matrix all(count, quantity.entries.size());
    for (int first = 0; first < count; first += columns_at_once) {
      const int part = std::min(columns_at_once, count - first);
      Matrix z = transposed(record_.deviations(seed_, first, part));
      for (int k = 0; k < part; ++k) add_scaled(1, record_.mean(), z.row(k));
      copy(quantity.at(z, {seed_, Purpose::posterior_draw, first, Vector(part, 1.0)}),
           all.view().row_range(first, part));
    }
    return all;
  }

  Vector mean(const Quantity& quantity) const override {
    return gaussian_mean(*this, quantity, record_.mean());
  }

 private:
  Vector variances(const Quantity& quantity) const;
  Vector history_variances(int history, const std::vector<int>& knots) const;
  Vector exact_variances(const AffineMap& map, const Partition& entries) const;
  Vector drawn_variances(const AffineMap& map) const;

  LongRecord record_;
  std::uint64_t seed_;
  mutable Matrix history_variances_;  ///< empty until they are needed
};

Vector RecordPosterior::variances(const Quantity& quantity) const {
  const AffineMap& map = *quantity.affine;
  if (const auto* values = dynamic_cast<const HistoryValues*>(&map)) {
    for (int h = 0; h < std::ssize(record_.histories()); ++h) {
      const auto& [process, first] = record_.histories()[h];
      if (process.get() == &values->process() && first == values->first())
        return history_variances(h, values->knots());
    }
  }
  // An entry costs no more than a draw.
  return quantity.entries.total <= draws_for_variances ? exact_variances(map, quantity.entries)
                                                       : drawn_variances(map);
}

Vector RecordPosterior::history_variances(int history, const std::vector<int>& knots) const {
  if (history_variances_.rows() == 0) history_variances_ = record_.history_variances();
  Vector result(knots.size());
  for (std::size_t k = 0; k < knots.size(); ++k) result[k] = history_variances_(knots[k], history);
  return result;
}

/// The ranks go through the whole list together, so the map's products may be collective.
Vector RecordPosterior::exact_variances(const AffineMap& map, const Partition& entries) const {
  Vector all;
  for (int first = 0; first < entries.total; first += columns_at_once) {
    const int part = std::min(columns_at_once, entries.total - first);
    Matrix units(map.size(), block_width(part));
    for (int k = 0; k < entries.size(); ++k) {
      const int column = entries.positions[k] - first;
      if (column >= 0 && column < part) units(k, column) = 1;
    }
    Matrix rows(map.dimension(), units.cols());
    map.apply_transposed(units, rows);
    entries.comm.sum_in_place(rows.values());
    const Vector found = record_.variances(rows.view().col_range(0, part));
    all.insert(all.end(), found.begin(), found.end());
  }
  return entries.select(all);
}

Vector RecordPosterior::drawn_variances(const AffineMap& map) const {
  constexpr int blocks = (draws_for_variances + columns_at_once - 1) / columns_at_once;
  Vector result(map.size());
  Matrix images(map.size(), columns_at_once);
  for (int block = 0; block < blocks; ++block) {
    map.apply(record_.deviations(seed_, block * columns_at_once, columns_at_once), images);
    add_scaled(1.0 / (blocks * columns_at_once), row_squares(images), result);
  }
  return result;
}

}  // namespace

double record_log_evidence(const NumberedProblem& problem, std::span<const double> values,
                           const Vector& data) {
  const GivenRecord given(problem, values, data);
  try {
    return log_evidence(given.model, given.residuals);
  } catch (const ComputeError&) {  // on every rank, since all have the same record
    return -std::numeric_limits<double>::infinity();
  }
}

std::unique_ptr<Posterior> record_posterior(const NumberedProblem& problem,
                                            std::span<const double> values, const Vector& data,
                                            std::uint64_t seed) {
  return std::make_unique<RecordPosterior>(GivenRecord(problem, values, data), seed);
}

}  // namespace eigenbayes::detail
