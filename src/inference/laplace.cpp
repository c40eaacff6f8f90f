#include "inference/laplace.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/random.hpp"
#include "inference/agreement.hpp"
#include "inference/diagnostics.hpp"
#include "inference/target.hpp"

namespace eigenbayes::detail {
namespace {

/// Up to this dimension the whole Hessian is formed, so that warm-up can adapt every direction.
/// That needs gradients.
constexpr int dense_dimension = 128;
/// Random vectors in a round: enough for a rough trace, and few are wasted in the last.
constexpr int least_sketch_width = 12;
/// Limits on the factor, for the time of its eigenproblem and for its memory (1.6 GB).
constexpr double most_directions = 3000;
constexpr double most_factor_entries = 2e8;
/// The relative error of a product with the Hessian, if it is exact and if it is a difference.
constexpr double exact_hessian_error = 1e-13;
constexpr double differenced_hessian_error = 1e-8;
/// A sketch's eigenvalues below this share of the tolerance are not worth a direction.
constexpr double negligible_share = 0.1;
/// Unless the tolerance is below it, directions of about this curvature may be left out while they
/// sum to at most the next. They narrow an sd by half a percent.
constexpr double slight_curvature = 0.01;
constexpr double most_slight_trace = 1;
/// In standard deviations. Even a rough Gaussian needs its Hessian taken close to the mode.
constexpr double loosest_mode_tolerance = 0.05;

Matrix hessian_times(Potential& potential, const Vector& z, const Matrix& rows,
                     const Comm& ensemble) {
  Matrix images(rows.rows(), rows.cols());
  // The groups share out whole blocks, so that no row's rounding depends on their number.
  const int width = potential.hessians_at_once();
  for (int k = width * ensemble.rank(); k < rows.rows(); k += width * ensemble.size()) {
    const int count = std::min(width, rows.rows() - k);
    potential.apply_hessians(z, rows.view().row_range(k, count), images.view().row_range(k, count));
  }
  ensemble.sum_in_place(images.values());
  return images;
}

/// The first rank's, since another processor could give other signs or another rank.
SymmetricEigen descending_eigen(const Matrix& matrix, const Comm& world) {
  Matrix negated(matrix.rows(), matrix.rows());
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int j = 0; j < matrix.rows(); ++j) negated(i, j) = -(matrix(i, j) + matrix(j, i)) / 2;
  }
  SymmetricEigen eigen = symmetric_eigen(std::move(negated));
  for (double& value : eigen.values) value = std::max(-value, 0.0);
  world.broadcast_in_place(eigen.values);
  world.broadcast_in_place(eigen.vectors.values());
  return eigen;
}

/// The rows of F with F'F close to the Hessian: a Cholesky factorisation that pivots on random
/// vectors (Nyström). Each new sketch also estimates the trace of what is still missing.
Vector sketched_factor(Potential& potential, Laplace& laplace, double tolerance,
                       const ProcessGrid& grid, Log& log) {
  const int size = potential.dimension();
  const int most =
      std::min(size, static_cast<int>(std::min(most_directions, most_factor_entries / size)));
  const int at_once = potential.hessians_at_once();
  const int sketch_width = (least_sketch_width + at_once - 1) / at_once * at_once;
  constexpr int usual_rank = 256;
  Vector entries;
  entries.reserve(static_cast<std::size_t>(std::min(most, usual_rank)) * size);
  double rounding = 0;
  for (int round = 0, rank = 0;; ++round) {
    log.progress(fmt::format("curvature: {} directions", rank));
    log.stopping_point();
    const ConstView factor{entries.data(), rank, size, size};
    const Matrix sketch = standard_draws(round, Purpose::range_finder, sketch_width, size);
    // The rows of Y = Omega (H - F'F), for the sketch Omega. F gains those of (Omega Y')^(-1/2) Y.
    Matrix residual = hessian_times(potential, laplace.mode.z, sketch, grid.ensemble);
    multiply(product(sketch, factor, Op::plain, Op::transposed), Op::plain, factor, Op::plain,
             residual, -1, 1);
    const SymmetricEigen core =
        descending_eigen(product(sketch, residual, Op::plain, Op::transposed), grid.world);
    rounding = std::max(rounding, (potential.has_exact_hessian() ? exact_hessian_error
                                                                 : differenced_hessian_error) *
                                      core.values[0]);
    const double floor = std::max(rounding, negligible_share * tolerance);
    double trace = 0;
    for (const double value : core.values) trace += value > floor ? value / sketch_width : 0;
    laplace.truncated = trace > tolerance && rank >= most && rank < size;
    if (trace <= tolerance || rank >= most) return entries;
    // The squares of the rest's eigenvalues, over their sum.
    const double typical = dot(residual.values(), residual.values()) / sketch_width / trace;
    if (agreed(grid.world, typical < slight_curvature && tolerance > slight_curvature &&
                               trace < most_slight_trace)) {
      laplace.left_out = trace;
      return entries;
    }
    const Matrix rotated = product(core.vectors, residual);
    for (int k = 0; k < sketch_width && core.values[k] > floor && rank < size; ++k, ++rank) {
      entries.resize(entries.size() + size);
      add_scaled(1 / std::sqrt(core.values[k]), rotated.row(k), std::span(entries).last(size));
    }
  }
}

}  // namespace

Laplace laplace_approximation(Potential& potential, Vector start, double tolerance,
                              const ProcessGrid& grid, Log& log) {
  Laplace laplace{find_mode(potential, std::move(start),
                            std::min(tolerance, loosest_mode_tolerance), log, grid.world)};
  if (potential.dimension() <= dense_dimension && potential.has_gradient()) {
    SymmetricEigen eigen =
        descending_eigen(hessian_times(potential, laplace.mode.z,
                                       Matrix::identity(potential.dimension()), grid.ensemble),
                         grid.world);
    laplace.curvatures = std::move(eigen.values);
    laplace.directions = std::move(eigen.vectors);
    return laplace;
  }
  const Vector entries = sketched_factor(potential, laplace, tolerance, grid, log);
  const int size = potential.dimension();
  const ConstView factor{entries.data(), static_cast<int>(entries.size() / size), size, size};
  SymmetricEigen eigen = descending_eigen(gram_of_rows(factor), grid.world);
  int rank = factor.rows;
  for (double dropped = 0; rank > 0 && (dropped += eigen.values[rank - 1]) < tolerance;) --rank;
  laplace.curvatures.assign(eigen.values.begin(), eigen.values.begin() + rank);
  laplace.directions = product(eigen.vectors.view().row_range(0, rank), factor);
  polish_orthonormal_rows(laplace.directions);
  grid.world.broadcast_in_place(laplace.directions.values());
  return laplace;
}

Gaussian Laplace::gaussian() const {
  Gaussian result{mode.z, directions, Matrix(directions.rows(), directions.rows())};
  for (int k = 0; k < result.rank(); ++k) result.root(k, k) = 1 / std::sqrt(1 + curvatures[k]);
  return result;
}

double Laplace::informed() const {
  double sum = left_out;
  for (const double curvature : curvatures) sum += curvature / (1 + curvature);
  return sum;
}

double Laplace::log_volume() const {
  double sum = -left_out / 2;
  for (const double curvature : curvatures) sum -= std::log1p(curvature) / 2;
  return sum;
}

Vector Laplace::covariance_times(Vector v) const {
  // A guide can do without the many directions that the data hardly narrow.
  constexpr double least_curvature = 0.2;
  const ConstView leading = directions.view().row_range(
      0, static_cast<int>(
             std::ranges::count_if(curvatures, [](double c) { return c > least_curvature; })));
  Vector along = product(leading, v);
  for (std::size_t k = 0; k < along.size(); ++k) along[k] *= curvatures[k] / (1 + curvatures[k]);
  multiply(leading, Op::transposed, along, v, -1, 1);
  return v;
}

GaussianFit assess_gaussian(Potential& potential, Gaussian gaussian, std::uint64_t seed,
                            const ProcessGrid& grid) {
  const Comm& ensemble = grid.ensemble;
  constexpr int most_draws = 200;  // give the sd of normal log weights to 5%
  // A few draws with a spread this large show the fit to be poor, whatever the rest would say.
  constexpr int first_draws = 20;
  constexpr double hopeless_sd = 10;
  constexpr double failed_potential = 1e100;  // finite, and so is its square
  static_assert(first_draws % batch_width == 0 && most_draws % batch_width == 0);
  Target target(potential, std::move(gaussian));
  const auto weigh = [&](int begin, int end) {
    Vector found(end - begin);
    for (int first = begin + batch_width * ensemble.rank(); first < end;
         first += batch_width * ensemble.size()) {
      std::vector<Position> positions(batch_width, Position(target.dimension()));
      std::vector<Position*> batch;
      for (int k = first; Position & position : positions) {
        Random(seed, Purpose::posterior_draw, k++, importance_draw).fill_normal(position.w);
        batch.push_back(&position);
      }
      target.evaluate(batch);
      for (int k = first - begin; const Position& position : positions)
        found[k++] = -std::min(position.value, failed_potential);
    }
    ensemble.sum_in_place(found);
    return found;
  };
  Vector log_weights = weigh(0, first_draws);
  if (agreed(grid.world, summarise(log_weights, 0.5).sd < hopeless_sd))
    std::ranges::copy(weigh(first_draws, most_draws), std::back_inserter(log_weights));
  const double largest = *std::max_element(log_weights.begin(), log_weights.end());
  double sum = 0;
  double squares = 0;
  for (const double value : log_weights) {
    sum += std::exp(value - largest);
    squares += std::exp(2 * (value - largest));
  }
  return {summarise(log_weights, 0.5).sd,
          sum * sum / squares / static_cast<double>(log_weights.size())};
}

}  // namespace eigenbayes::detail
