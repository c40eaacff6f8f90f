#include "inference/dense_conditional.hpp"

#include <cmath>

#include "core/error.hpp"
#include "inference/gaussian_posterior.hpp"
#include "inference/plain_posterior.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {
namespace {

/// Up to this many coordinates, finding a subspace costs more than it saves.
constexpr int most_plain_coordinates = 150;
constexpr int columns_at_once = 4 * lanes;

bool is_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// What is left of z when it has only numbers, and those are given.
class PointPosterior final : public Posterior {
 public:
  explicit PointPosterior(Vector z) : z_(std::move(z)) {}

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override {
    const Vector zeros(quantity.entries.size());
    Marginals result{.sd = zeros, .latent_mean = zeros, .latent_sd = zeros};
    quantity.evaluate_latent(z_, result.latent_mean);
    quantity.apply_link(result.mean = result.latent_mean);
    if (level) result.lower = result.upper = result.median = result.mean;
    return result;
  }
  Matrix draws(const Quantity& quantity, int count) const override {
    const Vector values = mean(quantity);
    Matrix all(count, quantity.entries.size());
    for (int k = 0; k < count; ++k) std::ranges::copy(values, all.row(k).begin());
    return all;
  }
  Vector mean(const Quantity& quantity) const override { return marginals(quantity, {}).mean; }
  std::optional<Matrix> covariance(int count) const override { return Matrix(count, count); }

 private:
  Vector z_;
};

/// The matrix with `extra` more rows and columns, which are zero but for `diagonal`.
Matrix bordered(ConstView matrix, int extra, double diagonal) {
  Matrix result(matrix.rows + extra, matrix.cols + extra);
  copy(matrix, result.view().row_range(0, matrix.rows).col_range(0, matrix.cols));
  for (int k = 0; k < extra; ++k) result(matrix.rows + k, matrix.cols + k) = diagonal;
  return result;
}

}  // namespace

void DenseConditional::set_data(const Vector& data) {
  data_ = problem_.sensors.select(data);
  if (problem_.map->inputs() <= most_plain_coordinates) return;
  // The data decide where the subspace is needed only through the numbers.
  if (subspace_ && problem_.numbers.empty()) return;
  subspace_.emplace(problem_.map->inputs());
  forget();
}

bool DenseConditional::cover(std::span<const double> numbers, const ProcessGrid& grid, Log& log) {
  if (!subspace_ || (problem_.numbers.empty() && factorised_at_)) return false;
  const Vector values = problem_.values(numbers);
  if (!problem_.map->set_numbers(std::span(values).first(problem_.model_numbers))) return false;
  const auto reshaping = problem_.reshaping ? problem_.reshaping(values) : nullptr;
  if (!subspace_->extend(problem_, Noise(problem_.noise_at(values)), reshaping.get(), grid, log))
    return false;
  forget();
  return true;
}

double DenseConditional::cost() const {
  const double columns = rank() + 1;
  const double solves = problem_.model_numbers > 0 ? problem_.map->cost() * columns : 0;
  const double rows = problem_.sensors.total + (problem_.reshaping ? problem_.map->inputs() : 0);
  const double shapes =
      problem_.reshaping
          ? problem_.reshaping(problem_.values(Vector(problem_.numbers.size())))->cost() * columns
          : 0;
  return problem_.sensors.comm.max(solves) + shapes + (rows + columns) * columns * columns;
}

Matrix DenseConditional::reshaped_directions(const Reshaping& reshaping) const {
  if (subspace_) return reshaping.of_rows(subspace_->directions(), Op::transposed);
  return reshaping.of_rows(Matrix::identity(rank()), Op::transposed);
}

const Matrix& DenseConditional::prior_root(const Vector& values) {
  const auto first = values.begin() + problem_.model_numbers;
  Vector own(first, first + problem_.prior_numbers);
  if (root_at_ == own) return root_;
  const Matrix rows = reshaped_directions(*problem_.reshaping(values));
  root_ = gram(transposed(rows));
  // The product is several times as fast as reflections, but squares the condition number.
  constexpr double least_pivot_share = 1e-4;
  const Vector squares = row_squares(rows);
  bool is_accurate = cholesky(root_);
  for (int k = 0; k < rank(); ++k)
    is_accurate = is_accurate && root_(k, k) > least_pivot_share * std::sqrt(squares[k]);
  if (!is_accurate && is_finite(squares)) {
    Matrix orthonormal = rows;
    orthonormalise_rows(orthonormal);
    root_ = product(rows, orthonormal, Op::plain, Op::transposed);
  }
  root_at_ = std::move(own);
  return root_;
}

bool DenseConditional::write_out(std::span<const double> model_values) {
  if (written_at_ && std::ranges::equal(*written_at_, model_values)) return true;
  written_at_.reset();
  NumberedMap& map = *problem_.map;
  if (!map.set_numbers(model_values)) return false;
  offset_.resize(map.outputs());
  map.evaluate(as_column(Vector(map.inputs())), as_writable_column(offset_));
  if (forward_.rows() != map.outputs() || forward_.cols() != rank())
    forward_ = Matrix(map.outputs(), rank());
  for (int first = 0; first < rank(); first += columns_at_once) {
    const int count = std::min(columns_at_once, rank() - first);
    Matrix block(map.inputs(), block_width(count));
    if (subspace_) {
      transpose(subspace_->directions().view().row_range(first, count), block);
    } else {
      for (int k = 0; k < count; ++k) block(first + k, k) = 1;
    }
    Matrix readings(map.outputs(), block.cols());
    map.apply(block, readings);
    copy(readings.view().col_range(0, count), forward_.view().col_range(first, count));
  }
  if (problem_.sensors.comm.any(!is_finite(offset_) || !is_finite(forward_.values()))) return false;
  written_at_.emplace(model_values.begin(), model_values.end());
  return true;
}

bool DenseConditional::factorise(const Vector& values) {
  if (factorised_at_ == values) return true;
  factorised_at_.reset();
  const bool has_other_numbers = std::ssize(values) > problem_.model_numbers;
  if (!has_other_numbers) whitened_ = {};
  if (!write_out(std::span(values).first(problem_.model_numbers))) return false;
  if (problem_.reshaping) {
    whitened_ = product(forward_, prior_root(values));
  } else if (has_other_numbers) {
    whitened_ = forward_;
  } else {
    whitened_ = std::exchange(forward_, {});
    written_at_.reset();
  }
  noise_.emplace(problem_.noise_at(values)).whiten(whitened_);
  try {
    solver_.emplace(LinearProblem{problem_.sensors.comm, whitened_, Vector(rank(), 1),
                                  Vector(data_.size(), 1)});
  } catch (const ComputeError&) {  // on every rank, for numbers that make the data absurdly sharp
    if (values.empty()) throw;
    return false;
  }
  factorised_at_ = values;
  return true;
}

std::optional<ConjugateSolver::Conditioned> DenseConditional::condition(
    std::span<const double> numbers) {
  if (!factorise(problem_.values(numbers))) return std::nullopt;
  Vector signal = combine(data_, -1, offset_);
  noise_->whiten(as_writable_column(signal));
  ConjugateSolver::Conditioned result = solver_->condition_on(signal);
  result.log_evidence -= problem_.sensors.comm.sum(noise_->log_determinant()) / 2;
  return result;
}

double DenseConditional::log_evidence(std::span<const double> numbers) {
  const auto conditioned = condition(numbers);
  return conditioned ? conditioned->log_evidence : NAN;
}

// With V T = R Q, the solver's coordinates are Q z, for orthonormal rows Q.
std::unique_ptr<Posterior> DenseConditional::posterior_at(
    std::span<const double> numbers, Mixture inside, std::shared_ptr<const CyclicMatrix> directions,
    std::uint64_t seed) const {
  std::shared_ptr<const Reshaping> reshaping;
  if (problem_.reshaping) {
    reshaping = problem_.reshaping(problem_.values(numbers));
    Matrix rows = reshaped_directions(*reshaping);
    orthonormalise_rows(rows);
    directions =
        std::make_shared<const CyclicMatrix>(bordered(rows, static_cast<int>(numbers.size()), 1));
  }
  std::unique_ptr<Posterior> found =
      directions ? std::make_unique<GaussianPosterior>(std::move(inside), std::move(directions),
                                                       Vector(problem_.dimension()), seed,
                                                       PosteriorReport())
                 : std::make_unique<GaussianPosterior>(std::move(inside), seed, PosteriorReport());
  if (!reshaping) return found;
  return reshaped_posterior(std::move(found), std::move(reshaping), numbers);
}

// The numbers' coordinates join the subspace, with their given values and no variance.
std::vector<std::unique_ptr<Posterior>> DenseConditional::posteriors(ConstView numbers,
                                                                     std::uint64_t seed,
                                                                     const Comm& ensemble) {
  std::vector<Vector> means(numbers.rows);
  std::vector<Matrix> roots(numbers.rows, Matrix(rank() + numbers.cols, rank() + numbers.cols));
  Vector solved(numbers.rows);
  ensemble.together([&] {
    for (int k = ensemble.rank(); k < numbers.rows; k += ensemble.size()) {
      auto conditioned = condition(numbers.row(k));
      if (!conditioned) continue;
      solved[k] = 1;
      means[k] = std::move(conditioned->mean);
      means[k].insert(means[k].end(), numbers.row(k).begin(), numbers.row(k).end());
      roots[k] = bordered(solver_->covariance()->factor.local(), numbers.cols, 0);
    }
  });
  ensemble.sum_in_place(solved);

  std::shared_ptr<const CyclicMatrix> directions;
  if (subspace_ && !problem_.reshaping)
    directions =
        std::make_shared<const CyclicMatrix>(bordered(subspace_->directions(), numbers.cols, 1));
  std::vector<std::unique_ptr<Posterior>> result(numbers.rows);
  for (int k = 0; k < numbers.rows; ++k) {
    if (solved[k] == 0) continue;
    if (problem_.map->inputs() == 0) {
      result[k] =
          std::make_unique<PointPosterior>(Vector(numbers.row(k).begin(), numbers.row(k).end()));
      continue;
    }
    ensemble.broadcast(means[k], k % ensemble.size());
    ensemble.broadcast_in_place(roots[k].values(), k % ensemble.size());
    Mixture inside(std::move(means[k]), std::make_shared<const CovarianceRoot>(CovarianceRoot{
                                            CyclicMatrix(std::move(roots[k])), true}));
    result[k] = posterior_at(numbers.row(k), std::move(inside), directions, node_seed(seed, k));
  }
  return result;
}

}  // namespace eigenbayes::detail
