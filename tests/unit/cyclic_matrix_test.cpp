#include "inference/conjugate_method.hpp"
#include "linalg/scalapack.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

CyclicMatrix spread(Matrix whole) {
  CyclicMatrix matrix(world(), whole.rows(), whole.cols());
  if (!world().is_root()) whole.set_zero();
  matrix.add_rows(0, whole);
  return matrix;
}

Matrix gathered(const CyclicMatrix& matrix) {
  Matrix whole(matrix.rows(), matrix.cols());
  matrix.for_each_panel(
      [&](int first, ConstView rows) { copy(rows, whole.view().row_range(first, rows.rows)); });
  return whole;
}

double gap(const Matrix& a, const Matrix& b) { return largest_difference(a.values(), b.values()); }

TEST(CyclicMatrix, MultipliesAsADenseOneDoes) {
  const Matrix a = random_matrix(150, 210, 1);
  const Matrix b = random_matrix(70, 210, 2);
  EXPECT_LT(gap(gathered(product(spread(a), spread(b), Op::plain, Op::transposed)),
                product(a, b, Op::plain, Op::transposed)),
            1e-11);
  for (const Op op : {Op::plain, Op::transposed}) {
    const Matrix shared = random_matrix(5, op == Op::plain ? a.rows() : a.cols(), 3);
    EXPECT_LT(gap(spread(a).shared_product(shared, op), product(shared, a, Op::plain, op)), 1e-11);
    const Matrix own = random_matrix(2 * world().rank(), shared.cols(), world().rank());
    Matrix found(own.rows(), a.rows() + a.cols() - own.cols());
    spread(a).multiply_own(own, op, found);
    EXPECT_LT(gap(found, product(own, a, Op::plain, op)), 1e-11);
  }
}

TEST(CyclicMatrix, IsWhitenedUnlessItIsIndefinite) {
  Matrix matrix = gram(random_matrix(300, 200, 2));
  CyclicMatrix lower = spread(matrix);
  EXPECT_TRUE(cholesky(lower));
  invert_lower(lower);
  const Matrix root = gathered(lower);
  EXPECT_LT(
      gap(product(product(root, matrix), root, Op::plain, Op::transposed), Matrix::identity(200)),
      1e-12);
  matrix(199, 199) = -1;
  lower = spread(matrix);
  EXPECT_FALSE(cholesky(lower));
}

TEST(CyclicMatrix, GivesTheEigenpairsOfAGramMatrixInBothWays) {
  const Matrix a = random_matrix(140, 140, 4);
  for (const CyclicEigen& eigen : {symmetric_eigen(spread(gram(a))), eigen_of_gram(spread(a))}) {
    Matrix scaled = gathered(eigen.vectors);
    scale_rows(scaled, eigen.values);
    EXPECT_LT(gap(product(gathered(eigen.vectors), scaled, Op::transposed), gram(a)), 1e-10);
  }
}

struct Route {
  const char* name;
  int readings;
  int dimension;
  double sigma;
  bool infers_scales;
};

void PrintTo(const Route& route, std::ostream* out) { *out << route.name; }

class EveryConjugateRoute : public testing::TestWithParam<Route> {
 protected:
  struct Answer {
    Marginals marginals;
    Matrix draws;
    double log_evidence;
  };

  /// Of the first few coordinates.
  Answer solve(const Comm& comm, double spread_from) const {
    const Route& route = GetParam();
    const Range mine = comm.share(route.readings);
    const auto first = static_cast<int>(mine.begin);
    const Likelihood likelihood{
        .linear = LinearProblem{comm, forward_.view().row_range(first, mine.size()),
                                Vector(route.dimension, 1.0), Vector(mine.size(), route.sigma),
                                spread_from},
        .linear_data =
            [&](const Vector& all) { return Vector(all.begin() + first, all.begin() + mine.end); },
        .scale_priors =
            [&](const Vector&) {
              return ScalePriors{{route.infers_scales},
                                 {route.infers_scales},
                                 1.0 * route.readings,
                                 -route.readings * std::log(route.sigma * std::sqrt(2 * pi))};
            }};
    const ProcessGrid grid(comm, 1);
    Log silent;
    const std::unique_ptr<Posterior> posterior =
        ConjugateMethod({}, likelihood).infer(data_, {grid, silent});
    const Quantity leading = Quantity::whole(std::make_shared<DenseMap>(
        Matrix(Matrix::identity(route.dimension).view().row_range(0, shown)), Vector(shown)));
    Answer answer{posterior->marginals(leading, 0.9), posterior->draws(leading, 3),
                  posterior->report().log_evidence.value()};
    const std::optional<CyclicMatrix> divided = posterior->spread_covariance(shown);
    const Matrix covariance = divided ? gathered(*divided) : posterior->covariance(shown).value();
    EXPECT_NEAR(std::sqrt(covariance(1, 1)) / answer.marginals.sd[1], 1, 1e-6);
    return answer;
  }

  static constexpr int shown = 4;
  Matrix forward_ = random_matrix(GetParam().readings, GetParam().dimension, 5);
  Vector data_ = combine(product(forward_, random_matrix(1, GetParam().dimension, 6).values()),
                         GetParam().sigma, random_matrix(1, GetParam().readings, 7).values());
};

TEST_P(EveryConjugateRoute, GivesOneRanksAnswerAndDraws) {
  const Answer alone = solve(Comm(), INFINITY);
  const Answer shared = solve(world(), 0);
  const double tolerance = 1e-4 * alone.marginals.sd[0];
  for (const auto member : {&Marginals::mean, &Marginals::sd, &Marginals::lower})
    EXPECT_LT(largest_difference(shared.marginals.*member, alone.marginals.*member), tolerance);
  EXPECT_LT(gap(shared.draws, alone.draws), tolerance);
  EXPECT_NEAR(shared.log_evidence, alone.log_evidence, 1e-3);
  if (GetParam().infers_scales || GetParam().readings > GetParam().dimension) return;

  // Kriging.
  Matrix covariance = gram(transposed(forward_));
  for (int i = 0; i < covariance.rows(); ++i) covariance(i, i) += std::pow(GetParam().sigma, 2);
  const Vector gains = product(inverse(covariance), forward_.column(0));
  EXPECT_NEAR(shared.marginals.mean[0], dot(gains, data_), 1e-8);
  EXPECT_NEAR(shared.marginals.sd[0], std::sqrt(1 - dot(gains, forward_.column(0))), 1e-8);
}

INSTANTIATE_TEST_SUITE_P(Spread, EveryConjugateRoute,
                         testing::Values(Route{"Known", 100, 140, 0.5, false},
                                         Route{"Sharp", 200, 140, 1e-7, false},
                                         Route{"Scales", 200, 140, 0.5, true},
                                         Route{"SharpScales", 200, 140, 1e-7, true},
                                         Route{"FewReadings", 70, 500, 0.5, false},
                                         Route{"FewReadingsAndScales", 70, 500, 0.5, true}),
                         by_name);

}  // namespace
}  // namespace eigenbayes::detail
