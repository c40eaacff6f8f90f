#include "inference/long_record.hpp"

#include <cmath>

#include "core/random.hpp"
#include "inference/record_filter.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Each stage has its own step of a draw's stream, from this one on, far beyond those of any cell.
/// So if rounding changes the rank of one block, the others keep their random numbers.
constexpr std::uint64_t first_stage_step = std::uint64_t{1} << 62;

void add_column_squares(ConstView block, Vector& sums) {
  add_scaled(1, column_dots(block, block), sums);
}

Matrix normal_columns(int rows, std::uint64_t seed, int first, int count, std::uint64_t step) {
  Matrix draws(count, rows);
  for (int j = 0; j < count; ++j)
    Random(seed, Purpose::posterior_draw, first + j, step).fill_normal(draws.row(j));
  return transposed(draws);
}

}  // namespace

double log_evidence(const RecordModel& model, std::span<const double> data) {
  RecordFilter filter(model, data, false);
  while (filter.next()) continue;
  return filter.log_evidence();
}

// Given a, the innovations' mean is m - Z a, where m and Z are the smoothed means for the data and
// for the static responses. So the root of a, times (I; -Z), is its part of the root of z.
LongRecord::LongRecord(const RecordModel& model, std::span<const double> data)
    : histories_(model.histories) {
  RecordFilter filter(model, data, true);
  std::vector<Matrix> of_data;
  std::vector<Matrix> of_statics;
  std::shared_ptr<const Factor> factor;
  while (filter.next()) {
    const RecordWalk& walk = filter.walk();
    if (!filter.repeats()) {
      factor = std::make_shared<const Factor>(
          Factor{filter.block().to_unknowns(),
                 Matrix(filter.start().view().row_range(0, walk.process_states()))});
    }
    stages_.push_back({walk.first_knot(), walk.knots(), factor});
    of_data.push_back(filter.data_coordinates());
    of_statics.push_back(filter.static_coordinates());
  }
  log_evidence_ = filter.log_evidence();

  const Matrix root = upper_inverse(filter.static_precision_root());
  static_root_ = Matrix(filter.dimension(), root.cols());
  if (root.cols() > 0) {
    smooth(
        [&](int stage) {
          const Matrix part = std::move(of_statics[stage]);
          Matrix result(part.rows(), part.cols());
          multiply(part, Op::plain, root, Op::plain, result, -1);
          return result;
        },
        static_root_);
  }
  const int first_static = model.statics.cols > 0 ? model.first_static : 0;
  copy(root.view().row_range(0, model.statics.cols),
       static_root_.view().row_range(first_static, model.statics.cols));

  mean_.resize(filter.dimension());
  smooth([&](int stage) { return std::move(of_data[stage]); }, as_writable_column(mean_));
  multiply(static_root_, Op::plain, filter.static_data().values(), mean_, 1, 1);

  std::vector<bool> seen(dimension());
  std::fill_n(seen.begin() + first_static, model.statics.cols, true);
  for (const RecordModel::History& history : histories_)
    std::fill_n(seen.begin() + history.first, history.process->size(), true);
  for (int i = 0; i < dimension(); ++i) {
    if (!seen[i]) unseen_.push_back(i);
  }
}

double LongRecord::repeated_fraction() const {
  double repeats = 0;
  for (std::size_t s = 1; s < stages_.size(); ++s)
    repeats += stages_[s].factor == stages_[s - 1].factor ? 1 : 0;
  return repeats / static_cast<double>(stages_.size());
}

int LongRecord::passed_on(int stage) const {
  return stage + 1 < std::ssize(stages_) ? stages_[stage + 1].factor->start.cols() : 0;
}

std::vector<int> LongRecord::rows_of(const Stage& stage) const {
  std::vector<int> rows;
  for (int knot = stage.first_knot; knot < stage.first_knot + stage.knots; ++knot) {
    for (const RecordModel::History& history : histories_) rows.push_back(history.first + knot);
  }
  return rows;
}

/// Fills the innovations' rows of z, from the last stage to the first. A stage's v are its
/// `coordinates`, plus the next stage's xi in those that are passed on.
void LongRecord::smooth(const std::function<Matrix(int stage)>& coordinates, View z) const {
  Matrix unknowns(0, z.cols);
  for (int s = static_cast<int>(stages_.size()) - 1; s >= 0; --s) {
    const Factor& factor = *stages_[s].factor;
    Matrix v = coordinates(s);
    add_scaled(1, unknowns.view().row_range(0, passed_on(s)).values(), v.values());
    unknowns = product(factor.to_unknowns, v);
    int next = factor.start.cols();
    for (const int row : rows_of(stages_[s]))
      std::ranges::copy(unknowns.row(next++), z.row(row).begin());
  }
}

// Given a, the parts of each v that are not passed on are independent and standard normal.
Matrix LongRecord::deviations(std::uint64_t seed, int first, int count) const {
  Matrix z(dimension(), count);
  smooth(
      [&](int stage) {
        Matrix v(stages_[stage].factor->to_unknowns.cols(), count);
        const View own = v.view().row_range(passed_on(stage), v.rows() - passed_on(stage));
        copy(normal_columns(own.rows, seed, first, count, first_stage_step + stage), own);
        return v;
      },
      z);
  multiply(static_root_, Op::plain,
           normal_columns(static_root_.cols(), seed, first, count, inside_draw), Op::plain, z, 1,
           1);
  const Matrix prior =
      normal_columns(static_cast<int>(unseen_.size()), seed, first, count, outside_draw);
  for (int i = 0; i < prior.rows(); ++i) std::ranges::copy(prior.row(i), z.row(unseen_[i]).begin());
  return z;
}

// The transpose of the map in deviations() gives the weights of those independent parts in f'z.
Vector LongRecord::variances(ConstView columns) const {
  Vector sums(columns.cols);
  add_column_squares(product(static_root_, columns, Op::transposed), sums);
  for (const int row : unseen_) add_column_squares(columns.row_range(row, 1), sums);

  Matrix weights;  // of v
  for (int s = 0; s < std::ssize(stages_); ++s) {
    const Factor& factor = *stages_[s].factor;
    Matrix unknowns(factor.to_unknowns.rows(), columns.cols);
    int next = factor.start.cols();
    copy(weights.view().row_range(0, next), unknowns);
    for (const int row : rows_of(stages_[s]))
      std::ranges::copy(columns.row(row), unknowns.row(next++).begin());
    weights = product(factor.to_unknowns, unknowns, Op::transposed);
    add_column_squares(weights.view().row_range(passed_on(s), weights.rows() - passed_on(s)), sums);
  }
  return sums;
}

// A square root of the covariance of each block's unknowns, from the last block to the first.
Matrix LongRecord::history_variances() const {
  const int histories = static_cast<int>(histories_.size());
  const int knots = histories_.front().process->size();
  Matrix result(knots, histories);
  for (int h = 0; h < histories && static_root_.cols() > 0; ++h) {
    const auto& [process, first] = histories_[h];
    Matrix values(knots, static_root_.cols());
    process->apply(static_root_.view().row_range(first, knots), values);
    result.set_column(h, row_squares(values));
  }

  Matrix later;  // the root for the next block's xi
  for (std::size_t s = stages_.size(); s-- > 0;) {
    const Stage& stage = stages_[s];
    const ConstView to_unknowns = stage.factor->to_unknowns;
    const int own = to_unknowns.cols - later.rows();
    Matrix root(to_unknowns.rows, own + later.cols());
    copy(to_unknowns.col_range(later.rows(), own), root);
    multiply(to_unknowns.col_range(0, later.rows()), Op::plain, later, Op::plain,
             root.view().col_range(own, later.cols()));

    const ConstView start = stage.factor->start;
    const ConstView xi = root.view().row_range(0, start.cols);
    for (int h = 0, first_state = 0; h < histories; ++h) {
      const MaternProcess& process = *histories_[h].process;
      Matrix states = product(start.row_range(first_state, process.order()), xi);
      first_state += process.order();
      for (int k = 0; k < stage.knots; ++k) {
        const int knot = stage.first_knot + k;
        process.advance(knot, states);
        for (int i = 0; i < process.order(); ++i)
          add_scaled(process.gain(knot)[i], root.row(xi.rows + k * histories + h), states.row(i));
        const std::span<const double> value = states.row(process.order() - 1);
        result(knot, h) += dot(value, value);
      }
    }
    const RowCompression compression(xi, 0, later);
  }
  return result;
}

}  // namespace eigenbayes::detail
