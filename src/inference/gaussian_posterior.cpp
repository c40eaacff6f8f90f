#include "inference/gaussian_posterior.hpp"

#include <cmath>

#include "core/random.hpp"
#include "inference/gaussian_marginals.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {
namespace {

/// Variances are computed exactly if that takes fewer multiplications: about a second.
constexpr double affordable_cost = 2e9;
/// Rows and draws are taken this many at a time, which bounds the memory.
constexpr int rows_at_once = 2048;
constexpr int draws_at_once = 8 * lanes;
constexpr int columns_at_once = 2 * lanes;

/// Calls `visit` with A times a block of `count` vectors at a time, which `fill` writes as rows.
void for_each_image(const AffineMap& map, int count,
                    const std::function<void(int first, View rows)>& fill,
                    const std::function<void(int first, ConstView images)>& visit) {
  Matrix rows(columns_at_once, map.dimension());
  Matrix images(map.size(), columns_at_once);
  for (int first = 0; first < count; first += columns_at_once) {
    const int width = std::min(columns_at_once, count - first);
    rows.set_zero();
    fill(first, rows.view().row_range(0, width));
    map.apply(transposed(rows), images);
    visit(first, images.view().col_range(0, width));
  }
}

void append(Vector& all, const Vector& part) { all.insert(all.end(), part.begin(), part.end()); }

}  // namespace

GaussianPosterior::GaussianPosterior(Mixture inside, std::uint64_t seed, PosteriorReport report)
    : inside_(std::move(inside)), mean_(inside_.mean()), seed_(seed) {
  report_ = std::move(report);
}

GaussianPosterior::GaussianPosterior(Mixture inside, std::shared_ptr<const Matrix> directions,
                                     Vector centre, std::uint64_t seed, PosteriorReport report)
    : inside_(std::move(inside)),
      directions_(std::move(directions)),
      outside_mean_(std::move(centre)),
      seed_(seed) {
  report_ = std::move(report);
  remove_inside(as_writable_row(outside_mean_));
  mean_ = outside_mean_;
  multiply(*directions_, Op::transposed, inside_.mean(), mean_, 1, 1);
}

void GaussianPosterior::remove_inside(View rows) const {
  multiply(product(rows, *directions_, Op::plain, Op::transposed), Op::plain, *directions_,
           Op::plain, rows, -1, 1);
}

/// A row of z for each draw.
Matrix GaussianPosterior::coordinate_draws(Mixture::Draws drawn, int first) const {
  const int count = drawn.inside.rows();
  if (!directions_) return std::move(drawn.inside);
  Matrix z(count, dimension());
  for (int k = 0; k < count; ++k)
    Random(seed_, Purpose::posterior_draw, first + k, outside_draw).fill_normal(z.row(k));
  scale_rows(z, drawn.outside_sd);
  remove_inside(z);
  multiply(drawn.inside, Op::plain, *directions_, Op::plain, z, 1, 1);
  for (int k = 0; k < count; ++k) add_scaled(1, outside_mean_, z.row(k));
  return z;
}

Matrix GaussianPosterior::draws(const Quantity& quantity, int count) const {
  Matrix all(count, quantity.entries.size());
  for (int first = 0; first < count; first += draws_at_once) {
    const int part = std::min(draws_at_once, count - first);
    Mixture::Draws drawn = inside_.draw(seed_, first, part);
    const RemainderDraws remainder{seed_, Purpose::posterior_draw, first, drawn.outside_sd};
    copy(quantity.at(coordinate_draws(std::move(drawn), first), remainder),
         all.view().row_range(first, part));
  }
  return all;
}

Vector GaussianPosterior::mean(const Quantity& quantity) const {
  return gaussian_mean(*this, quantity, mean_);
}

/// The posterior of A z, less the part that the mean outside the subspace adds.
Intervals GaussianPosterior::of_dense(const DenseMap& map, std::span<const double> remainder,
                                      std::optional<double> level) const {
  Intervals all;
  Matrix work(std::min(rows_at_once, map.rows_here()), dimension());
  for (int first = 0; first < map.rows_here(); first += rows_at_once) {
    const View rows = work.view().row_range(0, std::min(rows_at_once, map.rows_here() - first));
    map.copy_rows(first, rows);
    Vector outside(rows.rows);
    if (!remainder.empty())
      std::ranges::copy(
          remainder.subspan(map.ensemble().share(map.size()).begin + first, rows.rows),
          outside.begin());
    Matrix loadings;
    if (directions_) {
      loadings = product(rows, *directions_, Op::plain, Op::transposed);
      multiply(loadings, Op::plain, *directions_, Op::plain, rows, -1, 1);
      add_scaled(1, row_squares(rows), outside);
    }
    const Intervals part = inside_.marginals(directions_ ? loadings.view() : rows, outside, level);
    for (const auto member : Intervals::members) append(all.*member, part.*member);
  }
  for (const auto member : Intervals::members)
    all.*member = map.ensemble().all_gather<double>(all.*member);
  return all;
}

Intervals GaussianPosterior::of_operator(const AffineMap& map, std::span<const double> remainder,
                                         std::optional<double> level) const {
  const int rank = directions_ ? directions_->rows() : dimension();
  Matrix loadings(map.size(), rank);
  for_each_image(
      map, rank,
      [&](int first, View rows) {
        directions_ ? copy(directions_->view().row_range(first, rows.rows), rows)
                    : set_unit_rows(first, rows);
      },
      [&](int first, ConstView images) {
        copy(images, loadings.view().col_range(first, images.cols));
      });
  Vector outside = rank < dimension() ? outside_variances(map, loadings) : Vector(map.size());
  add_scaled(1, remainder, outside);
  return inside_.marginals(loadings, outside, level);
}

/// The prior's variance of each entry that lies outside the subspace: |row of A|^2 - |loadings|^2.
Vector GaussianPosterior::outside_variances(const AffineMap& map, const Matrix& loadings) const {
  Vector variances(map.size());
  const auto add_squares = [&](double weight) {
    return [&, weight](int /*first*/, ConstView images) {
      add_scaled(weight, row_squares(images), variances);
    };
  };
  const int products = std::min(map.size(), dimension());
  if (products > draws_for_variances && products * map.cost() > affordable_cost) {
    const auto draw = [&](int first, View rows) {
      for (int k = 0; k < rows.rows; ++k)
        Random(0, Purpose::test_field, first + k).fill_normal(rows.row(k));
      remove_inside(rows);
    };
    for_each_image(map, draws_for_variances, draw, add_squares(1.0 / draws_for_variances));
    return variances;
  }

  if (map.size() < dimension()) {
    Vector unit(map.size());
    Vector row(dimension());
    for (int k = 0; k < map.size(); ++k) {
      unit[k] = 1;
      map.apply_transposed(as_column(unit), as_writable_column(row));
      variances[k] = dot(row, row);
      unit[k] = 0;
    }
  } else {
    for_each_image(map, dimension(), set_unit_rows, add_squares(1));
  }
  add_scaled(-1, row_squares(loadings), variances);
  for (double& value : variances) value = std::max(value, 0.0);
  return variances;
}

Marginals GaussianPosterior::marginals(const Quantity& quantity,
                                       std::optional<double> level) const {
  if (!quantity.affine) return marginals_from_draws(*this, quantity, level);
  const AffineMap& map = *quantity.affine;
  const DenseMap* dense = map.as_dense();
  const std::span<const double> remainder =
      quantity.remainder ? quantity.remainder->variances : std::span<const double>();
  Intervals found =
      dense != nullptr ? of_dense(*dense, remainder, level) : of_operator(map, remainder, level);
  return linked_marginals(quantity, std::move(found),
                          directions_ ? map(outside_mean_) : map.offset());
}

// With V the directions and T'T the covariance inside, it is s^2 (I - V'V) + V'T'T V.
std::optional<Matrix> GaussianPosterior::covariance(int count) const {
  if (!directions_) return gram(inside_.root().view().col_range(0, count));
  const ConstView leading = directions_->view().col_range(0, count);
  Matrix result = Matrix::identity(count);
  multiply(leading, Op::transposed, leading, Op::plain, result, -inside_.outside_variance(),
           inside_.outside_variance());
  add_scaled(1, gram(product(inside_.root(), leading)).values(), result.values());
  return result;
}

}  // namespace eigenbayes::detail
