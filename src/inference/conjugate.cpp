#include "inference/conjugate.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "linalg/scalapack.hpp"

namespace eigenbayes::detail {
namespace {

/// Forming A'A rounds away the prior's I once its trace exceeds this, the data being 1e5 times
/// sharper than the prior.
constexpr double sharp_trace = 1e10;
/// This share of the trace, added to the diagonal, outweighs that rounding.
constexpr double rounding_shift = 1e-13;
/// A Newton step shorter than the root of this, in posterior standard deviations, is not taken.
constexpr double negligible_squared_step = 1e-14;
constexpr int most_newton_steps = 8;

CyclicMatrix whitening(const Comm& comm, CyclicMatrix precision) {
  if (comm.any(!cholesky(precision))) {
    fail(
        "the posterior precision is not positive definite in double precision. Check that "
        "data.sigma and the prior's scale are in the units of the data.");
  }
  invert_lower(precision);
  return precision;
}

}  // namespace

Vector LinearProblem::predict(std::span<const double> z) const {
  Vector coefficients = weights;
  for (int j = 0; j < dimension(); ++j) coefficients[j] *= z[j];
  return product(forward, coefficients);
}

Vector LinearProblem::project(std::span<const double> residual) const {
  Vector scaled(residual.begin(), residual.end());
  for (std::size_t i = 0; i < scaled.size(); ++i) scaled[i] /= sigma[i] * sigma[i];
  Vector result = product(forward, scaled, Op::transposed);
  comm.sum_in_place(result);
  for (int j = 0; j < dimension(); ++j) result[j] *= weights[j];
  return result;
}

Comm LinearProblem::holders(int rows, int cols) const {
  return 1.0 * rows * cols >= spread_from ? comm : Comm();
}

void LinearProblem::complete_sum(CyclicMatrix& sum) const {
  if (!sum.is_spread()) comm.sum_in_place(sum.local().values());
}

CyclicMatrix LinearProblem::information(const CyclicMatrix* transform) const {
  constexpr int batch = 1024;
  CyclicMatrix sum = zeros(dimension(), dimension());
  Matrix work(std::min(batch, forward.rows), dimension());
  Matrix transformed(transform == nullptr ? 0 : work.rows(), dimension());
  for (int first = 0; sum.comm().any(first < forward.rows); first += batch) {
    View rows = work.view().row_range(0, std::clamp(forward.rows - first, 0, batch));
    for (int i = 0; i < rows.rows; ++i) {
      const double precision = 1 / sigma[first + i];
      for (int j = 0; j < rows.cols; ++j)
        rows(i, j) = precision * forward(first + i, j) * weights[j];
    }
    if (transform != nullptr) {
      transform->multiply_own(rows, Op::transposed, transformed.view().row_range(0, rows.rows));
      rows = transformed.view().row_range(0, rows.rows);
    }
    sum.add_gram(rows);
  }
  complete_sum(sum);
  return sum;
}

ConjugateSolver::ConjugateSolver(LinearProblem problem) : problem_(std::move(problem)) {
  CyclicMatrix precision = problem_.information();
  const Vector diagonal = precision.diagonal();
  const double trace = std::accumulate(diagonal.begin(), diagonal.end(), 0.0);
  // With sharp data the factor is only a preconditioner, and the product is formed again behind it
  // (shifted CholeskyQR2).
  const bool sharp = trace > sharp_trace;
  precision.add_to_diagonal(Vector(diagonal.size(), 1 + (sharp ? rounding_shift * trace : 0)));
  CyclicMatrix root = whitening(problem_.comm, std::move(precision));
  if (sharp) {
    precision = problem_.information(&root);
    multiply(root, Op::plain, root, Op::transposed, precision, 1, 1);
    root = product(whitening(problem_.comm, std::move(precision)), root);
  }
  covariance_ = std::make_shared<const CovarianceRoot>(CovarianceRoot{std::move(root), true});
}

ConjugateSolver::Conditioned ConjugateSolver::condition_on(std::span<const double> data) const {
  const CyclicMatrix& root = covariance_->factor;
  Vector mean(root.rows());
  Vector residual(data.begin(), data.end());
  // Newton's method ends in one step; further ones remove the rounding when the data are sharp.
  for (int step = 0; step < most_newton_steps; ++step) {
    Vector gradient = problem_.project(residual);
    add_scaled(-1, mean, gradient);
    const Vector whitened = root.times(gradient);
    if (problem_.comm.max(dot(whitened, whitened)) < negligible_squared_step) break;
    add_scaled(1, root.times(whitened, Op::transposed), mean);
    residual = problem_.predict(mean);
    for (std::size_t i = 0; i < residual.size(); ++i) residual[i] = data[i] - residual[i];
  }
  double local = 0;
  for (std::size_t i = 0; i < residual.size(); ++i) {
    const double sigma = problem_.sigma[i];
    local -=
        (std::pow(residual[i] / sigma, 2) + std::log(2 * std::numbers::pi)) / 2 + std::log(sigma);
  }
  double log_evidence = problem_.comm.sum(local) - dot(mean, mean) / 2;
  for (const double entry : root.diagonal()) log_evidence += std::log(entry);
  return {std::move(mean), log_evidence};
}

}  // namespace eigenbayes::detail
