// The short cuts that a Gaussian posterior takes when its coordinates are many.

#include "inference/gaussian_posterior.hpp"

#include "inference/gaussian_marginals.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// Entry i is 2 plus a sum of `window` coordinates from the i-th on, with falling weights.
class MovingSum final : public AffineMap {
 public:
  MovingSum(int dimension, const std::vector<int>& entries, double cost)
      : AffineMap(dimension, Vector(entries.size(), 2)), cost_(cost) {
    for (const int i : entries) {
      for (int k = 0; k < window; ++k) rows_.add((i + k) % dimension, 1.0 / (1 + k));
      rows_.end_row();
    }
  }
  void apply(ConstView z, View values) const override { rows_.apply(z, values); }
  void apply_transposed(ConstView weights, View z) const override {
    set_zero(z);
    rows_.add_transposed(weights, z);
  }
  double cost() const override { return cost_; }

 private:
  static constexpr int window = 10;
  SparseRows rows_;
  double cost_;
};

/// The data narrow 40 directions among the first 100 coordinates to an sd of 0.1.
GaussianPosterior narrowed(int dimension) {
  constexpr int rank = 40;
  Matrix leading = random_matrix(rank, 100, 1);
  orthonormalise_rows(leading);
  Matrix directions(rank, dimension);
  copy(leading, directions);
  Matrix root = Matrix::identity(rank);
  scale_rows(root, Vector(rank, 0.1));
  return {Mixture(Vector(rank, 1), std::make_shared<const CovarianceRoot>(
                                       CovarianceRoot{CyclicMatrix(std::move(root))})),
          std::make_shared<const CyclicMatrix>(std::move(directions)),
          Vector(dimension),
          1,
          {}};
}

// A variance from n probes has a relative sd of at most sqrt(2 / n), and its root half that.
TEST(GaussianPosterior, EstimatesTheSdsOfALongFieldToTheirMonteCarloError) {
  constexpr int size = 3000;
  const GaussianPosterior posterior = narrowed(size);
  const auto sds = [&](double cost) {
    const auto map = std::make_shared<MovingSum>(size, Partition::whole(size).positions, cost);
    return posterior.marginals(Quantity::whole(map), std::nullopt).sd;
  };
  const Vector exact = sds(1);
  Vector errors = combine(sds(1e9), -1, exact);
  for (int i = 0; i < size; ++i) errors[i] /= exact[i];
  const double expected = std::sqrt(0.5 / draws_for_variances);
  EXPECT_NEAR(std::sqrt(dot(errors, errors) / size), 0.75 * expected, 0.35 * expected);
  EXPECT_LT(largest_difference(errors, Vector(size)), 6 * expected);
}

TEST(GaussianPosterior, DrawsAFewEntriesFromTheirOwnCovarianceOnAnyRanks) {
  constexpr int dimension = 2000;
  constexpr int count = 20'000;
  constexpr int total = 12;
  const GaussianPosterior posterior = narrowed(dimension);
  Quantity whole =
      Quantity::whole(std::make_shared<MovingSum>(dimension, Partition::whole(total).positions, 1));
  whole.is_drawn_alone = true;
  Matrix draws = posterior.draws(whole, count);

  Quantity spread = whole;
  spread.entries = {world(), {}, total};
  for (int i = world().rank(); i < total; i += world().size())
    spread.entries.positions.push_back(i);
  spread.affine = std::make_shared<MovingSum>(dimension, spread.entries.positions, 1);
  EXPECT_LT(largest_difference(posterior.draws(spread, count).row(5),
                               spread.entries.select(draws.row(5))),
            1e-10);

  const Vector mean = posterior.mean(whole);
  for (int k = 0; k < count; ++k) add_scaled(-1, mean, draws.row(k));
  const Matrix rows = entries_of(*whole.affine, Op::transposed, Op::plain);
  const ConstView leading = rows.view().col_range(0, 100);
  const Matrix exact = product(product(leading, posterior.covariance(100).value()), leading,
                               Op::plain, Op::transposed);
  const Matrix sums = gram(draws);
  for (int i = 0; i < total; ++i) {
    for (int j = 0; j <= i; ++j) {
      const double variance = (exact(i, i) * exact(j, j) + exact(i, j) * exact(i, j)) / count;
      EXPECT_NEAR(sums(i, j) / count, exact(i, j), 4.5 * std::sqrt(variance));
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
