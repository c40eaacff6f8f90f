#include "inference/design_posterior.hpp"

#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The work on a batch of readings grows with the cube of their number.
constexpr int readings_at_once = 64;

double squared_norm(const Matrix& matrix) { return dot(matrix.values(), matrix.values()); }

/// G R, turned so that its rows are orthogonal.
struct Innovations {
  Innovations(ConstView readings, const Matrix& root) : rows(product(readings, root)) {
    if (rows.rows() > 1)
      rows = product(symmetric_eigen(product(rows, rows, Op::plain, Op::transposed)).vectors, rows);
    for (const double square : row_squares(rows)) sds.push_back(std::sqrt(1 + square));
  }
  Matrix rows;
  Vector sds;  ///< of each row's reading, with its noise
};

}  // namespace

DesignPosterior::DesignPosterior(const Matrix& goal, double rest)
    : root_(Matrix::identity(goal.cols())), goal_root_(goal), rest_(rest) {}

double DesignPosterior::variance() const { return squared_norm(goal_root_) + rest_; }

// R becomes R (I + Y'Y)^(-1/2) = R - R Y' diag(1 / (s (s + 1))) Y.
void DesignPosterior::add(ConstView readings) {
  for (int first = 0; first < readings.rows; first += readings_at_once) {
    Innovations seen(readings.row_range(first, std::min(readings_at_once, readings.rows - first)),
                     root_);
    for (double& sd : seen.sds) sd = 1 / std::sqrt(sd * (sd + 1));
    scale_rows(seen.rows, seen.sds);
    for (Matrix* matrix : {&root_, &goal_root_}) {
      multiply(product(*matrix, seen.rows, Op::plain, Op::transposed), Op::plain, seen.rows,
               Op::plain, *matrix, -1, 1);
    }
  }
}

// With L L' = I + Y Y', each row of L^-1 Y (H R)' holds what one more reading explains.
Vector DesignPosterior::variances_after(ConstView readings, std::span<const int> ends) const {
  Vector after_each{variance()};
  std::optional<DesignPosterior> later;
  for (int first = 0; first < readings.rows; first += readings_at_once) {
    const ConstView batch =
        readings.row_range(first, std::min(readings_at_once, readings.rows - first));
    const DesignPosterior& now = later ? *later : *this;
    const Matrix seen = product(batch, now.root_);
    Matrix lower = Matrix::identity(batch.rows);
    multiply(seen, Op::plain, seen, Op::transposed, lower, 1, 1);
    if (!cholesky(lower)) {
      refuse(
          "the readings would be over 1e7 times as precise as the prior, which is beyond the "
          "arithmetic. Check data.sigma and its units.");
    }
    invert_lower(lower);
    double left = now.variance();
    for (const double gain :
         row_squares(product(product(lower, seen), now.goal_root_, Op::plain, Op::transposed)))
      after_each.push_back(std::max(left -= gain, rest_));
    if (first + batch.rows == readings.rows) break;
    if (!later) later = *this;
    later->add(batch);
  }
  Vector wanted;
  for (const int end : ends) wanted.push_back(after_each[end]);
  return wanted;
}

// U = R Y' diag(1 / s), and V = C H'H U - U (U'H'H U) / 2.
DesignPosterior::Effect DesignPosterior::effect_of(ConstView readings) const {
  Innovations seen(readings, root_);
  for (double& sd : seen.sds) sd = 1 / sd;
  scale_rows(seen.rows, seen.sds);
  const Matrix on_goal = product(goal_root_, seen.rows, Op::plain, Op::transposed);
  Effect effect{Matrix(root_.rows(), 2 * readings.rows), squared_norm(on_goal)};
  const View u = effect.factors.view().col_range(0, readings.rows);
  const View v = effect.factors.view().col_range(readings.rows, readings.rows);
  multiply(root_, Op::plain, seen.rows, Op::transposed, u);
  multiply(root_, Op::plain, product(goal_root_, on_goal, Op::transposed), Op::plain, v);
  multiply(u, Op::plain, gram(on_goal), Op::plain, v, -0.5, 1);
  return effect;
}

}  // namespace eigenbayes::detail
