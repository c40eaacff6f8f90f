#include "inference/gaussian_posterior.hpp"

#include <cmath>

#include "core/random.hpp"
#include "inference/gaussian_marginals.hpp"
#include "inference/outside_subspace.hpp"
#include "linalg/dense.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {
namespace {

/// Rows and draws are taken this many at a time, which bounds the memory.
constexpr int rows_at_once = 1024;
constexpr int draws_at_once = 8 * lanes;
/// Whole draws of z may take this many multiplications, about a twentieth of a second.
constexpr double affordable_draws = 1e9;

void append(Vector& all, const Vector& part) { all.insert(all.end(), part.begin(), part.end()); }

}  // namespace

GaussianPosterior::GaussianPosterior(Mixture inside, std::uint64_t seed, PosteriorReport report)
    : inside_(std::move(inside)), mean_(inside_.mean()), seed_(seed) {
  report_ = std::move(report);
}

GaussianPosterior::GaussianPosterior(Mixture inside, std::shared_ptr<const CyclicMatrix> directions,
                                     Vector centre, std::uint64_t seed, PosteriorReport report)
    : inside_(std::move(inside)),
      directions_(std::move(directions)),
      outside_mean_(std::move(centre)),
      seed_(seed) {
  report_ = std::move(report);
  remove_inside(as_writable_row(outside_mean_));
  mean_ = outside_mean_;
  add_scaled(1, directions_->times(inside_.mean(), Op::transposed), mean_);
}

/// For rows that every rank has.
void GaussianPosterior::remove_inside(View rows) const {
  const Matrix inside =
      directions_->shared_product(directions_->shared_product(rows, Op::transposed));
  add_scaled(-1, inside.values(), rows.values());
}

// A row of z for each draw. One noise serves inside the subspace and outside, so a draw does not
// depend on its basis.
Mixture::Draws GaussianPosterior::coordinate_draws(int first, int count) const {
  Matrix z = standard_draws(seed_, Purpose::posterior_draw, count, dimension(), first);
  if (!directions_) return inside_.draw(z, seed_, first);
  Matrix noise = directions_->shared_product(z, Op::transposed);
  Mixture::Draws drawn = inside_.draw(noise, seed_, first);
  scale_rows(z, drawn.outside_sd);
  scale_rows(noise, drawn.outside_sd);
  add_scaled(-1, noise.values(), drawn.inside.values());
  add_scaled(1, directions_->shared_product(drawn.inside).values(), z.values());
  for (int k = 0; k < count; ++k) add_scaled(1, outside_mean_, z.row(k));
  return {std::move(z), std::move(drawn.outside_sd)};
}

bool GaussianPosterior::draws_from_covariance(const Quantity& quantity, int count) const {
  if (!quantity.is_drawn_alone || !quantity.affine || quantity.affine->as_dense() != nullptr ||
      (quantity.remainder && quantity.remainder->factor) || !directions_ || !inside_.is_gaussian())
    return false;
  const double cost = 2.0 * count * dimension() * directions_->rows();
  constexpr double cost_of_a_root = 10;  // times the cube of its size
  return cost > affordable_draws && quantity.entries.total < count &&
         cost_of_a_root * std::pow(quantity.entries.total, 3) < cost;
}

// With L = A V', its covariance is s^2 (A A' - L L') + L T'T L'. The symmetric root does not depend
// on the choice of eigenvectors.
Quantity GaussianPosterior::standardised(const Quantity& quantity) const {
  const AffineMap& map = *quantity.affine;
  const Partition& entries = quantity.entries;
  const Matrix own = loadings_on(map, *directions_);
  Matrix loadings(entries.total, own.cols());
  for (int i = 0; i < own.rows(); ++i)
    std::ranges::copy(own.row(i), loadings.row(entries.positions[i]).begin());
  entries.comm.sum_in_place(loadings.values());
  Matrix covariance = prior_covariance(map, entries);
  const double outside = inside_.outside_variance();
  multiply(loadings, Op::plain, loadings, Op::transposed, covariance, -outside, outside);
  const Matrix inside = inside_.root().shared_product(loadings, Op::transposed);
  multiply(inside, Op::plain, inside, Op::transposed, covariance, 1, 1);
  const Matrix root = symmetric_power(std::move(covariance), 0.5);
  Quantity result = quantity;
  result.affine = std::make_shared<DenseMap>(select_rows(root, entries.positions), map(mean_));
  return result;
}

Matrix GaussianPosterior::draws(const Quantity& quantity, int count) const {
  if (draws_from_covariance(quantity, count)) {
    return standardised(quantity).at(
        standard_draws(seed_, Purpose::posterior_draw, count, quantity.entries.total),
        {seed_, Purpose::posterior_draw, 0, Vector(count, std::sqrt(inside_.outside_variance()))});
  }
  Matrix all(count, quantity.entries.size());
  for (int first = 0; first < count; first += draws_at_once) {
    const int part = std::min(draws_at_once, count - first);
    const auto [z, outside_sd] = coordinate_draws(first, part);
    copy(quantity.at(z, {seed_, Purpose::posterior_draw, first, outside_sd}),
         all.view().row_range(first, part));
  }
  return all;
}

Vector GaussianPosterior::mean(const Quantity& quantity) const {
  return gaussian_mean(*this, quantity, mean_);
}

/// The posterior of A z, less the part that the mean outside the subspace adds.
Intervals GaussianPosterior::of_dense(const DenseMap& map, std::span<const double> remainder,
                                      std::optional<double> level,
                                      std::span<const double> limits) const {
  Intervals all;
  Matrix work(std::min(rows_at_once, map.rows_here()), dimension());
  for (int done = 0; sharing_.any(done < map.rows_here()); done += rows_at_once) {
    const int first = std::min(done, map.rows_here());
    const View rows = work.view().row_range(0, std::min(rows_at_once, map.rows_here() - first));
    map.copy_rows(first, rows);
    const auto of_rows = [&](std::span<const double> whole) {
      const std::int64_t begin = map.ensemble().share(map.size()).begin + first;
      return whole.empty() ? whole : whole.subspan(begin, rows.rows);
    };
    Vector outside(rows.rows);
    std::ranges::copy(of_rows(remainder), outside.begin());
    Matrix loadings;
    if (directions_) {
      loadings = Matrix(rows.rows, directions_->rows());
      directions_->multiply_own(rows, Op::transposed, loadings);
      directions_->multiply_own(loadings, Op::plain, rows, -1, 1);
      add_scaled(1, row_squares(rows), outside);
    }
    const Intervals part =
        inside_.marginals(directions_ ? loadings.view() : rows, outside, level, of_rows(limits));
    for (const auto member : Intervals::members) append(all.*member, part.*member);
  }
  for (const auto member : Intervals::members)
    all.*member = map.ensemble().all_gather<double>(all.*member);
  return all;
}

Intervals GaussianPosterior::of_operator(const AffineMap& map, std::span<const double> remainder,
                                         std::optional<double> level,
                                         std::span<const double> limits) const {
  const Matrix loadings =
      directions_ ? loadings_on(map, *directions_) : entries_of(map, Op::plain, Op::plain);
  Vector outside = loadings.cols() < dimension()
                       ? outside_variances(map, *directions_, loadings, sharing_)
                       : Vector(map.size());
  add_scaled(1, remainder, outside);
  return inside_.marginals(loadings, outside, level, limits);
}

Marginals GaussianPosterior::marginals(const Quantity& quantity,
                                       std::optional<double> level) const {
  if (!quantity.affine) return marginals_from_draws(*this, quantity, level);
  const AffineMap& map = *quantity.affine;
  const DenseMap* dense = map.as_dense();
  const std::span<const double> remainder =
      quantity.remainder ? quantity.remainder->variances : std::span<const double>();
  const Vector offset = directions_ ? map(outside_mean_) : map.offset();
  const Vector limits = limits_beyond(quantity, offset);
  return linked_marginals(quantity,
                          dense != nullptr ? of_dense(*dense, remainder, level, limits)
                                           : of_operator(map, remainder, level, limits),
                          offset);
}

// With V the directions and T'T the covariance inside, it is s^2 (I - V'V) + V'T'T V.
CyclicMatrix GaussianPosterior::covariance_over(const Comm& comm, int count) const {
  CyclicMatrix result(comm, count, count);
  const auto add = [&](ConstView rows, double factor) {
    result.add_shared_gram(rows.col_range(0, count), factor);
  };
  inside_.root().for_each_panel([&](int /*first*/, ConstView rows) {
    directions_ ? add(directions_->shared_product(rows), 1) : add(rows, 1);
  });
  if (!directions_) return result;
  result.add_to_diagonal(Vector(count, inside_.outside_variance()));
  directions_->for_each_panel(
      [&](int /*first*/, ConstView rows) { add(rows, -inside_.outside_variance()); });
  return result;
}

std::optional<Matrix> GaussianPosterior::covariance(int count) const {
  return std::move(covariance_over(Comm(), count).local());
}

std::optional<CyclicMatrix> GaussianPosterior::spread_covariance(int count) const {
  if (sharing_.size() == 1) return std::nullopt;
  return covariance_over(sharing_, count);
}

}  // namespace eigenbayes::detail
