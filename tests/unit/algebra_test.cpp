#include <numeric>
#include "core/error.hpp"
#include "core/tall_matrix.hpp"
#include "inference/conjugate.hpp"
#include "linalg/batch_factor.hpp"
#include "linalg/blocks.hpp"
#include "linalg/kernels.hpp"
#include "linalg/rounded_factor.hpp"
#include "physics/conductivity_matrix.hpp"
#include "priors/square_root.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

TEST(Comm, AnErrorOnOneRankReachesAll) {
  const auto last_rank_refuses = [] {
    if (world().rank() == world().size() - 1) refuse("bad");
  };
  EXPECT_THROW(world().together(last_rank_refuses), InputError);
}

// The known answer of Random123 for a zero counter and key.
TEST(Random, IsPhilox) {
  Random random(0, Purpose::krylov_start);
  for (const std::uint64_t expected :
       {0x16554d9eca36314cU, 0xdb20fe9d672d0fdcU, 0xd7e772cee186176bU, 0x7e68b68aec7ba23bU}) {
    EXPECT_EQ(random(), expected);
  }
}

TEST(Random, NormalsHaveTheRightMomentsAndStreamsDiffer) {
  constexpr int count = 200000;
  const Matrix draws = standard_draws(1, Purpose::noise, 2, count);
  double fourth = 0;
  for (const double x : draws.row(0)) fourth += std::pow(x, 4) / count;
  const double error = 4.5 / std::sqrt(count);  // times each statistic's standard deviation
  EXPECT_NEAR(dot(draws.row(0), draws.row(0)) / count, 1, error * std::sqrt(2));
  EXPECT_NEAR(fourth, 3, error * std::sqrt(96));
  EXPECT_NEAR(dot(draws.row(0), draws.row(1)) / count, 0, error);
}

TEST(TallMatrix, ColumnsFromOneGroupReachAnother) {
  const ProcessGrid grid(world(), 1);
  const std::int64_t groups = world().size();
  const Matrix whole = random_matrix(7, 2 * world().size(), 1);
  TallMatrix tall(grid, 7, whole.cols());
  const int mine = 2 * world().rank();
  tall.deliver_columns({mine, mine + 2}, whole.view().col_range(mine, 2));
  const auto next = static_cast<int>((mine + 2) % (2 * groups));
  Matrix fetched(7, 2);
  tall.fetch_columns({next, next + 2}, fetched);
  EXPECT_EQ(largest_difference(fetched.values(), Matrix(whole.view().col_range(next, 2)).values()),
            0);
}

/// A symmetric matrix with random sparsity and a dominant diagonal of random signs.
Matrix random_sparse(int size, Random& random) {
  Matrix dense(size, size);
  const double density = 6 * random.uniform() / size;
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j)
      dense(i, j) = dense(j, i) = random.uniform() < density ? random.normal() : 0;
    dense(i, i) = random.uniform() < 0.3 ? -30 : 30;
  }
  return dense;
}

SparseRows sparse_of(const Matrix& dense) {
  SparseRows sparse;
  for (int i = 0; i < dense.rows(); ++i) {
    for (int j = 0; j < dense.cols(); ++j) {
      if (dense(i, j) != 0) sparse.add(j, dense(i, j));
    }
    sparse.end_row();
  }
  return sparse;
}

TEST(Kernels, FactorSolvesRandomSystemsAndCountsNegativeEigenvalues) {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed, Purpose::test_field);
    const int size = 1 + static_cast<int>(150 * random.uniform());
    const Matrix dense = random_sparse(size, random);
    const SparseRows sparse = sparse_of(dense);
    std::vector<bool> fixed;
    int negative = 0;
    for (int i = 0; i < size; ++i) {
      fixed.push_back(random.uniform() < 0.1);
      negative += !fixed[i] && dense(i, i) < 0 ? 1 : 0;  // by Gershgorin's theorem
    }
    PanelFactor factor(std::make_shared<PanelStructure>(sparse.pattern, fixed, seed * 1e4));
    EXPECT_EQ(factor.factorise(sparse.values), negative);
    for (const int width : {1, 8, 16, 24}) {
      Matrix solution = random_matrix(size, width, seed);
      for (int i = 0; i < size; ++i) {
        if (fixed[i]) std::fill_n(&solution(i, 0), width, 0.0);
      }
      Matrix block = sparse * solution;
      EXPECT_LT(largest_difference(block.values(), product(dense, solution).values()), 1e-12);
      factor.forward(block);
      factor.backward(block);
      EXPECT_LT(largest_difference(block.values(), solution.values()), 1e-12) << "seed " << seed;
    }
  }
}

TEST(Kernels, BatchFactorSolvesEachSystemAndSpoilsOnlyAnIndefiniteOne) {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed, Purpose::test_field);
    const int size = 1 + static_cast<int>(150 * random.uniform());
    const int bad = seed % batch_width;
    Matrix dense = random_sparse(size, random);
    std::vector<bool> fixed(size);
    Matrix solution = random_matrix(size, batch_width, seed);
    for (int i = 1; i < size; ++i) {
      fixed[i] = random.uniform() < 0.1;
      if (fixed[i]) std::ranges::fill(solution.row(i), 0.0);
    }
    const Pattern pattern = sparse_of(dense).pattern;
    Matrix entries(static_cast<int>(pattern.entries()), batch_width);
    Matrix block(size, batch_width);
    for (int k = 0; k < batch_width; ++k) {
      for (int i = 0; i < size; ++i) dense(i, i) = k == bad && i == 0 ? -1 : 30 + k;
      entries.set_column(k, sparse_of(dense).values);
      block.set_column(k, product(dense, solution.column(k)));
    }
    BatchFactor factor = BatchFactor::make(pattern, fixed).value();
    factor.factorise(entries);
    factor.solve(block);
    EXPECT_TRUE(std::isnan(block(0, bad)));
    for (int k = 0; k < batch_width; ++k) {
      if (k == bad) continue;
      EXPECT_LT(largest_difference(block.column(k), solution.column(k)), 1e-12) << "seed " << seed;
    }
  }
}

TEST(Kernels, RoundedFactorSolvesToSinglePrecisionInAnyUnits) {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed, Purpose::test_field);
    const int size = 1 + static_cast<int>(150 * random.uniform());
    Matrix dense = random_sparse(size, random);
    std::vector<bool> fixed(size);
    Matrix solution = random_matrix(size, batch_width, seed);
    for (int i = 0; i < size; ++i) {
      dense(i, i) = 30;
      fixed[i] = i > 0 && random.uniform() < 0.1;
      if (fixed[i]) std::ranges::fill(solution.row(i), 0.0);
    }
    for (double& entry : dense.values()) entry *= std::pow(1e4, seed - 20);
    SparseRows sparse = sparse_of(dense);
    Matrix block = sparse * solution;
    scale_columns(block, Vector{1, 1e-60, 1e60, 0});
    const auto structure = std::make_shared<const PanelStructure>(sparse.pattern, fixed, 1);
    RoundedFactor::make(structure, sparse.pattern, fixed, sparse.values)
        .value()
        .solve(block, block);
    scale_columns(block, Vector{1, 1e60, 1e-60, 1});
    solution.set_column(3, Vector(size));
    EXPECT_LT(largest_difference(block.values(), solution.values()), 1e-5) << "seed " << seed;
    for (double& entry : sparse.values) entry = -entry;
    EXPECT_FALSE(RoundedFactor::make(structure, sparse.pattern, fixed, sparse.values));
  }
}

TEST(Kernels, PolishingGivesGramAndSchmidtsRowsHoweverSkewTheyAre) {
  for (const double skew : {1e-8, 1e-3, 1.0, 1e6}) {
    Matrix rows = random_matrix(9, 40, 1);
    orthonormalise_rows(rows);
    for (int k = 1; k < rows.rows(); ++k) add_scaled(skew, rows.row(0), rows.row(k));
    scale_rows(rows, Vector{1e5, 1, 1, 1, 1e-5, 1, 1, 1, 1});
    Matrix expected = rows;
    orthonormalise_rows(expected);
    polish_orthonormal_rows(rows);
    EXPECT_LT(largest_difference(rows.values(), expected.values()), 1e-13) << skew;
  }
}

TEST(Kernels, SparseTransposesAndRecursionsMatchDenseAlgebraAtAnyWidth) {
  constexpr int size = 40;
  Random random(1, Purpose::test_field);
  Matrix lower = random_sparse(size, random);
  for (int i = 0; i < size; ++i) std::fill(lower.row(i).begin() + i, lower.row(i).end(), 0.0);
  const SparseRows sparse = sparse_of(lower);
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  const Vector scales(size, 2.0);
  const Recursion recursion{sparse.view(0, size), order.data(), scales.data()};
  Matrix system = Matrix::identity(size);
  add_scaled(-1, lower.values(), system.values());
  for (double& value : system.values()) value /= 2;
  for (const int width : {1, 3, batch_width, lanes, 29}) {
    const Matrix z = random_matrix(size, width, width);
    Matrix x(size, width);
    sparse.add_transposed(z, x);
    EXPECT_LT(largest_difference(x.values(), product(lower, z, Op::transposed).values()), 1e-13);
    kernels().recur(recursion, strided(z.view()), strided(x.view()));
    EXPECT_LT(largest_difference(product(system, x).values(), z.values()), 1e-10);
    Matrix spoilt = z;
    kernels().recur_transposed(recursion, strided(spoilt.view()), strided(x.view()));
    EXPECT_LT(largest_difference(product(system, x, Op::transposed).values(), z.values()), 1e-10);
  }
}

TEST(Kernels, ThinProductsMatchBlasAndRoundEachVectorAlone) {
  for (int seed = 0; seed < 30; ++seed) {
    const Matrix a = random_matrix(1 + seed * 7 % 23, 1 + seed * 11 % 41, seed);
    const Matrix vectors = random_matrix(1 + seed % 7, a.cols(), seed + 1);
    Matrix dots(vectors.rows(), a.rows());
    dots_with_rows(a, vectors, dots);
    EXPECT_LT(
        largest_difference(dots.values(), product(vectors, a, Op::plain, Op::transposed).values()),
        1e-12);
    Matrix sums(vectors.rows(), a.cols());
    add_rows(a, dots, sums);
    EXPECT_LT(largest_difference(sums.values(), product(dots, a).values()), 1e-11);
    for (int k = 0; k < vectors.rows(); ++k) {
      Vector own_dots(a.rows());
      Vector own_sum(a.cols());
      dots_with_rows(a, as_row(vectors.row(k)), as_writable_row(own_dots));
      add_rows(a, as_row(own_dots), as_writable_row(own_sum));
      EXPECT_EQ(largest_difference(own_sum, sums.row(k)), 0) << "seed " << seed;
    }
  }
}

TEST(Kernels, LargeRootTakesBatchesInSinglePrecision) {
  const Matrix fields = random_matrix(701, 3001, 1);
  const DenseRoot root(fields);
  const Matrix z = random_matrix(fields.rows(), batch_width, 2);
  Matrix values(fields.cols(), batch_width);
  root.apply(z, values);
  const double gap =
      largest_difference(values.values(), product(fields, z, Op::transposed).values());
  EXPECT_TRUE(gap > 1e-9 && gap < 1e-5) << gap;
  Matrix back(z.rows(), batch_width);
  root.apply_transposed(values, back);
  EXPECT_NEAR(dot(back.values(), z.values()) / dot(values.values(), values.values()), 1, 1e-13);
}

TEST(Kernels, SumFactorisationOnHexahedraMatchesTheTables) {
  const DistributedMesh mesh(Comm(), box_mesh(3, {{}, {2, 1, 1}}, {2, 1, 1}));
  for (const int degree : {1, 2, 3, 4, most_cube_side - 1}) {
    const Space space(mesh, degree);
    std::vector<int> classes(conduction_sites(space).size());
    std::iota(classes.begin(), classes.end(), 0);
    std::vector<Frame> roots(classes.size());
    Random random(degree, Purpose::test_field);
    for (Frame& root : roots) {
      for (Point& column : root.columns) random.fill_normal(column);
    }
    const auto matrix = make_conductivity_matrix(space, classes, roots);
    const Matrix a = random_matrix(static_cast<int>(classes.size()), batch_width, 1);
    const Matrix u = random_matrix(space.size(), batch_width, 2);
    Matrix images(space.size(), batch_width);
    matrix->apply(a, u, images);
    const Matrix v = random_matrix(space.size(), batch_width, 3);
    Matrix slopes(a.rows(), batch_width);
    matrix->sensitivity(v, u, slopes);
    for (int k = 0; k < batch_width; ++k) {
      Vector image(space.size());
      matrix->apply(as_column(a.column(k)), as_column(u.column(k)), as_writable_column(image));
      EXPECT_LT(largest_difference(images.column(k), image), 1e-11) << degree;
      SparseRows assembled{space.pattern(), Vector(space.pattern().entries())};
      matrix->assemble(as_column(a.column(k)), as_writable_column(assembled.values));
      EXPECT_LT(largest_difference(assembled * u.column(k), image), 1e-11) << degree;
      Vector slope(a.rows());
      matrix->sensitivity(as_column(v.column(k)), as_column(u.column(k)),
                          as_writable_column(slope));
      EXPECT_LT(largest_difference(slopes.column(k), slope), 1e-11) << degree;
      EXPECT_NEAR(dot(slope, a.column(k)), dot(v.column(k), image), 1e-9) << degree;
    }
  }
}

TEST(Kernels, FactorReportsASingularMatrix) {
  const Pattern full{{0, 2, 4}, {0, 1, 0, 1}};
  PanelFactor factor(std::make_shared<PanelStructure>(full, std::vector<bool>(2), 1));
  EXPECT_EQ(factor.factorise(Vector{1, 1, 1, 1}), std::nullopt);
  EXPECT_EQ(factor.factorise(Vector{NAN, 1, 1, 2}), std::nullopt);
  EXPECT_EQ(factor.factorise(Vector{2, 1, 1, 2}), 0);
}

TEST(Kernels, BlockProductsMatchBlas) {
  Matrix a = random_matrix(37, lanes, 1);
  const Matrix small = random_matrix(lanes, lanes, 2);
  const Matrix expected = product(a, small);
  EXPECT_LT(largest_difference(block_inner_products(a, expected, 37).values(),
                               product(a, expected, Op::transposed).values()),
            1e-12);
  transform_block(a, small);
  EXPECT_LT(largest_difference(a.values(), expected.values()), 1e-13);
}

// One reading of z1 + z2 leaves z1 - z2 at its prior, however sharp the reading is.
TEST(Conjugate, MatchesTheClosedFormEvenForVerySharpData) {
  for (const double sigma : {1.0, 1e-4, 1e-9}) {
    Matrix forward(world().is_root() ? 1 : 0, 2);
    std::fill(forward.values().begin(), forward.values().end(), 1.0);
    const ConjugateSolver solver({world(), forward, {1, 1}, Vector(forward.rows(), sigma)});
    const auto [mean, log_evidence] = solver.condition_on(Vector(forward.rows(), 3));
    const double spread = 2 + sigma * sigma;
    EXPECT_NEAR(mean[0], 3 / spread, 1e-6);
    EXPECT_NEAR(solver.covariance()->variances(as_row(Vector{1, -1}))[0], 2, 1e-6);
    EXPECT_NEAR(
        solver.covariance()->variances(as_row(Vector{1, 1}))[0] * spread / (2 * sigma * sigma), 1,
        1e-5);
    EXPECT_NEAR(log_evidence, -(9 / spread + std::log(2 * pi * spread)) / 2, 1e-5);
  }
}

}  // namespace
}  // namespace eigenbayes::detail
