#include "api/user_model.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// In prior standard deviations. The Jacobian only shapes the proposals, so three digits will do,
/// and a long step is safe for a solver that is iterative or in single precision.
constexpr double difference_step = 1e-3;
/// Differences are taken in batches of at most this many rows, and of this many numbers.
constexpr int most_rows = 256;
constexpr std::size_t most_batch_values = 4'000'000;

/// The first rows of a matrix, which grows if need be. They are zero.
View cleared_rows(Matrix& matrix, int rows, std::size_t cols) {
  if (matrix.rows() < rows) matrix = Matrix(rows, static_cast<int>(cols));
  const View part = matrix.view().row_range(0, rows);
  set_zero(part);
  return part;
}

}  // namespace

UserModel::UserModel(const Problem& problem)
    : problem_(problem), unknown_(problem.prior.mean.size()) {}

void UserModel::write_unknown(std::span<const double> z, std::span<double> u) const {
  std::ranges::fill(u, 0.0);
  problem_.prior.root(z, u);
  add_scaled(1, problem_.prior.mean, u);
}

const Vector& UserModel::unknown(std::span<const double> z) {
  write_unknown(z, unknown_);
  return unknown_;
}

double UserModel::evaluate(std::span<const double> z, std::span<double> gradient) {
  double value = 0;
  evaluate_batch(as_row(z), {&value, 1}, as_writable_row(gradient));
  return value;
}

void UserModel::evaluate_batch(ConstView z, std::span<double> values, View gradients) {
  const View u = cleared_rows(unknowns_, z.rows, unknown_.size());
  for (int k = 0; k < z.rows; ++k) write_unknown(z.row(k), u.row(k));
  if (gradients.cols == 0) return evaluate_unknowns(u, values, {});
  const View in_u = cleared_rows(gradients_, z.rows, unknown_.size());
  evaluate_unknowns(u, values, in_u);
  set_zero(gradients);
  for (int k = 0; k < z.rows; ++k) problem_.prior.root_transposed(in_u.row(k), gradients.row(k));
}

void UserPotential::evaluate_unknowns(ConstView u, std::span<double> values, View gradients) {
  watcher_();
  if (gradients.cols == 0 && problem_.potentials) return problem_.potentials(u.values(), values);
  if (gradients.cols == 0 && problem_.potential) {
    for (int k = 0; k < u.rows; ++k) values[k] = problem_.potential(u.row(k));
    return;
  }
  Matrix unwanted(gradients.cols == 0 ? u.rows : 0, u.cols);
  if (gradients.cols == 0) gradients = unwanted;
  if (problem_.potentials_with_gradients)
    return problem_.potentials_with_gradients(u.values(), values, gradients.values());
  for (int k = 0; k < u.rows; ++k)
    values[k] = problem_.potential_with_gradient(u.row(k), gradients.row(k));
}

View UserMisfit::readings(ConstView u) {
  const View all = cleared_rows(readings_, u.rows, sigma_.size());
  const int step = takes_batches() ? u.rows : 1;
  for (int k = 0; k < u.rows; k += step) {
    watcher_();
    problem_.forward(u.row_range(k, step).values(), all.row_range(k, step).values());
  }
  return all;
}

View UserMisfit::residuals(ConstView u) {
  const View all = readings(u);
  for (int k = 0; k < all.rows; ++k) {
    for (int i = 0; i < all.cols; ++i) all(k, i) = (all(k, i) - problem_.data[i]) / sigma_[i];
  }
  return all;
}

void UserMisfit::evaluate_unknowns(ConstView u, std::span<double> values, View gradients) {
  const View weights = residuals(u);
  for (int k = 0; k < u.rows; ++k) {
    values[k] = dot(weights.row(k), weights.row(k)) / 2;
    for (int i = 0; i < weights.cols && gradients.cols > 0; ++i)
      weights(k, i) = std::isfinite(values[k]) ? weights(k, i) / sigma_[i] : 0;
  }
  const int step = takes_batches() ? u.rows : 1;
  for (int k = 0; k < gradients.rows; k += step) {
    // A model that has just failed is not asked again, unless a batch has room for it anyway.
    if (step == 1 && !std::isfinite(values[k])) continue;
    problem_.adjoint(u.row_range(k, step).values(), weights.row_range(k, step).values(),
                     gradients.row_range(k, step).values());
  }
}

void UserMisfit::linearise(std::span<const double> z) {
  if (std::ranges::equal(z, linearised_at_)) return;
  linearised_at_.clear();
  const std::span<const double> centre = residuals(as_row(unknown(z))).values();
  residual_.assign(centre.begin(), centre.end());
  transposed_ = Matrix(dimension(), static_cast<int>(residual_.size()));
  const std::size_t size = problem_.prior.mean.size();
  const int batch = static_cast<int>(
      std::clamp<std::size_t>(most_batch_values / std::max(size, residual_.size()), 1, most_rows));
  Vector moved(z.begin(), z.end());
  const bool works = std::isfinite(dot(residual_, residual_));
  for (int first = 0; first < dimension() && works; first += batch) {
    Matrix u(std::min(batch, dimension() - first), static_cast<int>(size));
    for (int k = 0; k < u.rows(); ++k) {
      moved[first + k] += difference_step;
      write_unknown(moved, u.row(k));
      moved[first + k] = z[first + k];
    }
    const View changed = residuals(u);
    for (int k = 0; k < u.rows(); ++k) {
      add_scaled(-1, residual_, changed.row(k));
      // It stays zero at the edge of the model's range.
      if (std::isfinite(dot(changed.row(k), changed.row(k))))
        add_scaled(1 / difference_step, changed.row(k), transposed_.row(first + k));
    }
  }
  linearised_at_.assign(z.begin(), z.end());
}

double UserMisfit::evaluate(std::span<const double> z, std::span<double> gradient) {
  if (gradient.empty() || has_gradient()) return UserModel::evaluate(z, gradient);
  linearise(z);
  multiply(transposed_, Op::plain, residual_, gradient);
  return dot(residual_, residual_) / 2;
}

// Without an adjoint it is Gauss-Newton's.
void UserMisfit::apply_hessian(std::span<const double> z, std::span<const double> direction,
                               std::span<double> result) {
  if (has_gradient()) return Potential::apply_hessian(z, direction, result);
  linearise(z);
  multiply(transposed_, Op::plain, product(transposed_, direction, Op::transposed), result);
}

}  // namespace eigenbayes::detail
