#include "problem/sensor_jacobian.hpp"

#include <cmath>

#include "core/error.hpp"
#include "problem/named_goal.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int width = 2 * lanes;
/// A block with this many columns that add nothing shows that no direction is left.
constexpr int spare_columns = 4;
/// A direction matters while its squared signal-to-noise ratio exceeds the first of these, or in
/// the search the second.
constexpr double least_information = 1e-4;
constexpr double least_in_a_search = 1e-2;
/// The same for a pattern in time, on average over candidates of which most may see nothing.
constexpr double least_of_a_pattern = 1e-3;
/// Where all readings are weak, the patterns down to this share of the strongest are still kept.
constexpr double least_pattern_share = 1e-3;
/// Eigenvalues of a Gram matrix below this share of its largest are rounding.
constexpr double rounding_share = 1e-13;
/// The search's work on a candidate grows with the cube of its patterns.
constexpr int most_patterns = 48;
constexpr int sketch_rows = 2 * most_patterns + 1;
/// 2 GB on a rank.
constexpr double most_entries = 2.5e8;

Matrix normal_block(int rows, int stream) {
  Matrix block(rows, width);
  for (int k = 0; k < width; ++k) {
    Vector column(rows);
    Random(4, Purpose::range_finder, stream, k).fill_normal(column);
    block.set_column(k, column);
  }
  return block;
}

}  // namespace

SensorJacobian::SensorJacobian(const InverseProblem& problem, Log& log)
    : problem_(problem),
      sensors_(*problem.sensor_map),
      grid_(problem.grid),
      log_(log),
      inputs_(problem.model->inputs_of(sensors_.map(), Use::few)),
      mine_(grid_.ensemble.share(sensors_.candidates().size())),
      slopes_(inputs_.size(), 1.0) {}

bool SensorJacobian::is_constant() const {
  return problem_.physics->traits().is_linear && inputs_.is_affine() &&
         problem_.model->numbers.empty();
}

bool SensorJacobian::linearise(std::span<const double> z) {
  if (is_constant()) return true;
  FieldMap& map = sensors_.map();
  const Coordinates& coordinates = problem_.coordinates.value();
  const Vector values = inputs_(z.first(inputs_.dimension()));
  inputs_.slopes(values, slopes_);
  const auto readings_at = [&](int moved, double step) {
    log_.progress("sensors: solving at a draw from the priors");
    log_.stopping_point();
    Vector there(z.begin(), z.end());
    there[moved] += step;
    Vector readings(map.outputs(), NAN);
    if (map.set_numbers(coordinates.values(there)))
      map.evaluate(as_column(values), as_writable_column(readings));
    return readings;
  };
  by_numbers_ = Matrix(map.outputs(), coordinates.dimension() - inputs_.dimension());
  for (int k = 0; k < by_numbers_.cols(); ++k) {
    const Vector above = readings_at(inputs_.dimension() + k, number_step);
    by_numbers_.set_column(k,
                           combine(above, -1, readings_at(inputs_.dimension() + k, -number_step)));
  }
  for (double& value : by_numbers_.values()) value /= 2 * number_step;
  if (by_numbers_.cols() > 0) sensors_.noise().whiten(by_numbers_);
  const Vector here = readings_at(0, 0);
  return !grid_.world.any(
      !std::isfinite(dot(here, here) + dot(by_numbers_.values(), by_numbers_.values())));
}

Matrix SensorJacobian::of_inputs(Matrix changes) const {
  scale_rows(changes, slopes_);
  Matrix readings(sensors_.map().outputs(), changes.cols());
  if (inputs_.dimension() == 0) return readings;
  sensors_.map().apply(changes, readings);
  sensors_.noise().whiten(readings);
  return readings;
}

Matrix SensorJacobian::of_coordinates(const Matrix& changes) const {
  Matrix values(inputs_.size(), changes.cols());
  inputs_.apply(changes, values);
  return of_inputs(std::move(values));
}

// A randomised range finder. The first block is kept however weak it is, since it may be all there
// is to choose by.
bool SensorJacobian::extend(Directions& directions, SensorMap::Part part, int most) const {
  const Combinations combinations = sensors_.combinations(part);
  const double least = sensors_.candidates().total > 0 ? least_in_a_search : least_information;
  most += directions.size();
  for (int round = 0; directions.size() < directions.dimension(); ++round) {
    if (directions.size() >= most) return false;
    log_.progress(fmt::format("sensors: {} directions of the prior", directions.size()));
    log_.stopping_point();
    Matrix on_inputs(inputs_.size(), width);
    sensors_.map().apply_transposed(combinations(round, width), on_inputs);
    scale_rows(on_inputs, slopes_);
    Matrix gradients(inputs_.dimension(), width);
    inputs_.apply_transposed(on_inputs, gradients);
    grid_.space.sum_in_place(gradients.values());
    const int added = directions.extend(std::move(gradients), round == 0 ? 0 : least, grid_.world);
    if (added <= width - spare_columns) break;
  }
  return true;
}

Partition SensorJacobian::candidates() const {
  const Partition& located = sensors_.candidates();
  return {grid_.world,
          {located.positions.begin() + mine_.begin, located.positions.begin() + mine_.end},
          located.total};
}

ConstView SensorJacobian::of_candidate(const Matrix& readings, int candidate) const {
  const int times = sensors_.plan().schedule.size();
  return readings.view().row_range(sensors_.settled_rows().size() + candidate * times, times);
}

Matrix SensorJacobian::combined(const Matrix& readings, const Matrix& patterns, Range range) const {
  const int count = patterns.rows();
  Matrix result(range.size() * count, readings.cols());
  for (int c = 0; c < range.size() && readings.cols() > 0; ++c) {
    const ConstView own = of_candidate(readings, static_cast<int>(range.begin) + c);
    const View into = result.view().row_range(c * count, count);
    own.rows == 1 ? copy(own, into) : multiply(patterns, Op::plain, own, Op::plain, into);
  }
  return result;
}

// The candidates' whitened readings change with time in a few ways, which are the same for all.
// These are the leading singular vectors of a sketch: the sums, with random signs, of their
// responses to draws of the prior and to the numbers.
Matrix SensorJacobian::time_patterns() const {
  const int times = sensors_.plan().schedule.size();
  const Partition& candidates = sensors_.candidates();
  if (times == 1 || candidates.total == 0) return Matrix::identity(1);
  const Matrix drawn = of_coordinates(normal_block(inputs_.dimension(), 0));
  Matrix sketch(sketch_rows, times);
  for (int c = 0; c < candidates.size(); ++c) {
    Random random(5, Purpose::range_finder, candidates.positions[c]);
    for (const Matrix* block : {&drawn, &by_numbers_}) {
      const double weight = std::sqrt((block == &drawn ? 1.0 / width : 1.0) / candidates.total);
      for (int k = 0; k < block->cols(); ++k) {
        const std::span<double> sum = sketch.row(static_cast<int>(random() % sketch_rows));
        const double factor = random() % 2 == 0 ? weight : -weight;
        const ConstView own = of_candidate(*block, c);
        for (int t = 0; t < times; ++t) sum[t] += factor * own(t, k);
      }
    }
  }
  grid_.space.sum_in_place(sketch.values());
  const SymmetricEigen eigen = symmetric_eigen(product(sketch, sketch, Op::plain, Op::transposed));
  const double top = eigen.values.back();
  const double least =
      std::max(std::min(least_of_a_pattern, least_pattern_share * top), rounding_share * top);
  int count = std::clamp(
      static_cast<int>(std::ranges::count_if(eigen.values, [&](double v) { return v > least; })), 1,
      std::min(times, most_patterns));
  grid_.world.broadcast(count);
  Matrix patterns = product(eigen.vectors.view().row_range(sketch_rows - count, count), sketch);
  orthonormalise_rows(patterns);
  grid_.world.broadcast_in_place(patterns.values());
  return patterns;
}

/// The readings of draws of all that the directions leave out, but for detail_at_start().
Matrix SensorJacobian::unmodelled_draws(const Directions& directions) const {
  const FieldMap& map = sensors_.map();
  Matrix changes(inputs_.size(), width);
  bool has_any = !directions.are_all();
  if (has_any) {
    Matrix outside = normal_block(inputs_.dimension(), 1);
    directions.remove_from(outside);
    inputs_.apply(outside, changes);
  }
  for (int k = 0; k < std::ssize(problem_.unknowns); ++k) {
    const Unknown& unknown = problem_.unknowns[k];
    const auto draws = unknown.prior->remainder_draws(k, Purpose::remainder, 0, width);
    if (!draws) continue;
    has_any = true;
    const Matrix values =
        unknown.space.values_at(std::span(map.sites(k)).first(map.pointwise(k).begin), *draws);
    add_scaled(1, values.values(),
               changes.view().row_range(map.first_input(k), values.rows()).values());
  }
  return has_any ? of_inputs(std::move(changes)) : Matrix();
}

/// The readings of one sd of the remainder, at each point where an unknown itself is read.
Matrix SensorJacobian::detail_at_start() const {
  const FieldMap& map = sensors_.map();
  Matrix sds(inputs_.size(), 1);
  bool has_any = false;
  for (int k = 0; k < std::ssize(problem_.unknowns); ++k) {
    const Range own = map.pointwise(k);
    if (!problem_.unknowns[k].spectrum || !grid_.space.any(own.size() > 0)) continue;
    has_any = true;
    const SiteList list{std::span(map.sites(k)).subspan(own.begin),
                        {0, own.size()},
                        SiteList::Remainder::estimated};
    const Vector variances = problem_.unknowns[k].latent_at(list, Use::few).remainder;
    for (int s = 0; s < std::ssize(variances); ++s)
      sds(map.first_input(k) + static_cast<int>(own.begin) + s, 0) = std::sqrt(variances[s]);
  }
  return has_any ? of_inputs(std::move(sds)) : Matrix();
}

// What the directions leave out is fine detail, so it is nearly independent from sensor to sensor,
// and counts as noise. Its covariance is pooled over the candidates, since a search would favour
// those at which a few draws happen to be small.
void SensorJacobian::whiten_unmodelled(const Directions& directions, const Matrix& patterns,
                                       Matrix& rows) const {
  const int count = patterns.rows();
  const Matrix draws = combined(unmodelled_draws(directions), patterns, mine_);
  const Matrix detail = combined(detail_at_start(), patterns, mine_);
  if (draws.cols() + detail.cols() == 0) return;
  Matrix pooled(count, count);
  for (int c = 0; c < mine_.size() && draws.cols() > 0; ++c) {
    const ConstView own = draws.view().row_range(c * count, count);
    multiply(own, Op::plain, own, Op::transposed, pooled, 1.0 / width / sensors_.candidates().total,
             1);
  }
  grid_.world.sum_in_place(pooled.values());
  for (int i = 0; i < count; ++i) pooled(i, i) += 1;

  Matrix whitening;
  for (int c = 0; c < mine_.size(); ++c) {
    if (c == 0 || detail.cols() > 0) {
      whitening = pooled;
      if (detail.cols() > 0) {
        const ConstView own = detail.view().row_range(c * count, count);
        multiply(own, Op::plain, own, Op::transposed, whitening, 1, 1);
      }
      // It is at least the identity, so only an overflow fails, and the readings then count for
      // nothing.
      cholesky(whitening) ? invert_lower(whitening) : whitening.set_zero();
    }
    const View own = rows.view().row_range(c * count, count);
    count == 1 ? scale_rows(own, whitening.row(0)) : copy(product(whitening, own), own);
  }
}

SensorJacobian::Rows SensorJacobian::rows(const Directions& directions, int draws,
                                          const Origins& origin) const {
  const Comm& ensemble = grid_.ensemble;
  const Partition& settled = sensors_.settled_rows();
  const Matrix patterns = time_patterns();
  const int count = patterns.rows();
  const int columns = directions.size() + by_numbers_.cols();
  const double held = 1.0 * draws * count * grid_.world.max(mine_.size()) * columns;
  if (const double entries = held + 1.0 * settled.total * columns; entries > most_entries) {
    refuse(
        "{}: the readings' derivatives would take {:.1f} GB on a rank, and the limit is {:.0f} GB. "
        "Give fewer {}.",
        origin("placement"), 8e-9 * entries, 8e-9 * most_entries,
        2 * held > entries ? "candidates, or use more ranks" : "times or sensors");
  }
  Rows result{Matrix(settled.total, columns), count, Matrix(mine_.size() * count, columns)};
  const auto keep_settled = [&](const Matrix& readings, int first, int used) {
    for (int i = 0; i < settled.size(); ++i)
      std::copy_n(readings.row(i).begin(), used, &result.settled(settled.positions[i], first));
  };
  if (by_numbers_.cols() > 0) {
    if (ensemble.is_root()) keep_settled(by_numbers_, directions.size(), by_numbers_.cols());
    copy(combined(by_numbers_, patterns, mine_),
         result.candidates.view().col_range(directions.size(), by_numbers_.cols()));
  }

  // Each group solves for a block of columns, and sends the others their candidates' rows.
  const int located = sensors_.candidates().size();
  std::vector<int> lengths(ensemble.size());
  for (int group = 0; group < ensemble.size(); ++group)
    lengths[group] = share_of(located, group, ensemble.size()).size() * count * width;
  sensors_.map().expect_columns(directions.size());
  for (int done = 0; done < directions.size(); done += width * ensemble.size()) {
    log_.progress(fmt::format("sensors: solved for {} of {} directions", done, directions.size()));
    log_.stopping_point();
    const auto used = [&](int group) {
      return std::clamp(directions.size() - done - width * group, 0, width);
    };
    const int first = done + width * ensemble.rank();
    Matrix block(located * count, width);
    if (used(ensemble.rank()) > 0) {
      const Matrix readings = of_coordinates(directions.block(first, width));
      keep_settled(readings, first, used(ensemble.rank()));
      block = combined(readings, patterns, {0, located});
    }
    const Vector received = ensemble.exchange(block.values(), lengths);
    const int rows = result.candidates.rows();
    const ConstView all{received.data(), rows * ensemble.size(), width, width};
    for (int group = 0; group < ensemble.size() && used(group) > 0; ++group) {
      copy(all.row_range(group * rows, rows).col_range(0, used(group)),
           result.candidates.view().col_range(done + width * group, used(group)));
    }
  }
  grid_.world.sum_in_place(result.settled.values());
  if (sensors_.candidates().total > 0) whiten_unmodelled(directions, patterns, result.candidates);
  return result;
}

}  // namespace eigenbayes::detail
