#include "linalg/dense.hpp"

#include <cblas.h>
#include <lapacke.h>

#include "core/error.hpp"
#include "linalg/kernels.hpp"

// LAPACK is column-major, so it sees the transpose: our lower triangle is its upper one.
namespace eigenbayes::detail {
namespace {

CBLAS_TRANSPOSE flag(Op op) { return op == Op::plain ? CblasNoTrans : CblasTrans; }
int leading_dimension(int stride) { return std::max(stride, 1); }

void require(int info, const char* routine) {
  if (info != 0) fail("LAPACK's {} failed with code {}", routine, info);
}

}  // namespace

void multiply(ConstView a, Op op_a, ConstView b, Op op_b, View c, double alpha, double beta) {
  const int inner = op_a == Op::plain ? a.cols : a.rows;
  if (op_b == Op::plain && b.stride == 1 && c.stride == 1 && c.cols == 1) {
    // One vector, for which dgemm would spend its time packing.
    multiply(a, op_a, b.row_range(0, inner).values(), c.values(), alpha, beta);
    return;
  }
  if (op_b == Op::plain && c.cols == batch_width && alpha == 1 && beta == 0) {  // Likewise.
    const Matrix vectors = transposed(b.row_range(0, inner).col_range(0, batch_width));
    Matrix results(batch_width, c.rows);
    op_a == Op::plain ? dots_with_rows(a.row_range(0, c.rows), vectors, results)
                      : add_rows(a.col_range(0, c.rows), vectors, results);
    transpose(results, c);
    return;
  }
  cblas_dgemm(CblasRowMajor, flag(op_a), flag(op_b), c.rows, c.cols, inner, alpha, a.data,
              leading_dimension(a.stride), b.data, leading_dimension(b.stride), beta, c.data,
              leading_dimension(c.stride));
}

Matrix product(ConstView a, ConstView b, Op op_a, Op op_b) {
  Matrix c(op_a == Op::plain ? a.rows : a.cols, op_b == Op::plain ? b.cols : b.rows);
  multiply(a, op_a, b, op_b, c, 1, 1);
  return c;
}

void multiply(ConstView a, Op op, std::span<const double> x, std::span<double> y, double alpha,
              double beta) {
  if (x.empty()) {  // BLAS would return without scaling y.
    for (double& value : y) value = beta == 0 ? 0 : beta * value;
    return;
  }
  cblas_dgemv(CblasRowMajor, flag(op), a.rows, a.cols, alpha, a.data, leading_dimension(a.stride),
              x.data(), 1, beta, y.data(), 1);
}

Vector product(ConstView a, std::span<const double> x, Op op) {
  Vector y(op == Op::plain ? a.rows : a.cols);
  multiply(a, op, x, y);
  return y;
}

void dots_with_rows(ConstView a, ConstView vectors, View dots) {
  for (int first = 0; first < vectors.rows; first += batch_width) {
    const int count = std::min(batch_width, vectors.rows - first);
    kernels().dots_with_rows(strided(a), strided(vectors.row_range(first, count)),
                             strided(dots.row_range(first, count)));
  }
}

void add_rows(ConstView a, ConstView coefficients, View vectors) {
  for (int first = 0; first < vectors.rows; first += batch_width) {
    const int count = std::min(batch_width, vectors.rows - first);
    kernels().add_rows(strided(a), strided(coefficients.row_range(first, count)),
                       strided(vectors.row_range(first, count)));
  }
}

void add_lower_gram(ConstView a, Matrix& sum, double factor) {
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, a.cols, a.rows, factor, a.data,
              leading_dimension(a.stride), 1, sum.data(), leading_dimension(a.cols));
}

void mirror_lower(Matrix& matrix) {
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int j = 0; j < i; ++j) matrix(j, i) = matrix(i, j);
  }
}

Matrix gram(ConstView a) {
  Matrix result(a.cols, a.cols);
  add_lower_gram(a, result);
  mirror_lower(result);
  return result;
}

Matrix gram_of_rows(ConstView a) {
  Matrix result(a.rows, a.rows);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, a.rows, a.cols, 1, a.data,
              leading_dimension(a.stride), 0, result.data(), leading_dimension(a.rows));
  mirror_lower(result);
  return result;
}

double dot(std::span<const double> x, std::span<const double> y) {
  return cblas_ddot(static_cast<int>(x.size()), x.data(), 1, y.data(), 1);
}

void add_scaled(double alpha, std::span<const double> x, std::span<double> y) {
  for (std::size_t i = 0; i < x.size(); ++i) y[i] += alpha * x[i];
}

void blend(double a, Matrix& x, double b, const Matrix& y, double c, const Matrix& z) {
  const std::span<double> out = x.values();
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = a * out[i] + b * y.data()[i] + c * z.data()[i];
  }
}

Vector combine(std::span<const double> a, double factor, std::span<const double> b) {
  Vector sum(a.begin(), a.end());
  add_scaled(factor, b, sum);
  return sum;
}

Vector row_squares(ConstView a) {
  Vector squares(a.rows);
  for (int i = 0; i < a.rows; ++i) squares[i] = dot(a.row(i), a.row(i));
  return squares;
}

Vector column_dots(ConstView a, ConstView b) {
  Vector dots(a.cols);
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < a.cols; ++j) dots[j] += a(i, j) * b(i, j);
  }
  return dots;
}

bool cholesky(Matrix& a) {
  const int n = a.rows();
  if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', n, a.data(), leading_dimension(n)) != 0) return false;
  for (int i = 0; i < n; ++i) std::fill(a.row(i).begin() + i + 1, a.row(i).end(), 0.0);
  return true;
}

void invert_lower(Matrix& lower) {
  const int n = lower.rows();
  require(LAPACKE_dtrtri(LAPACK_COL_MAJOR, 'U', 'N', n, lower.data(), leading_dimension(n)),
          "dtrtri");
}

void multiply_by_lower_transposed(View b, const Matrix& lower) {
  cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, b.rows, b.cols, 1,
              lower.data(), leading_dimension(lower.cols()), b.data, leading_dimension(b.stride));
}

Matrix inverse(Matrix a) {
  const int n = a.rows();
  std::vector<int> pivots(n);
  Matrix result = Matrix::identity(n);
  require(LAPACKE_dgesv(LAPACK_COL_MAJOR, n, n, a.data(), leading_dimension(n), pivots.data(),
                        result.data(), leading_dimension(n)),
          "dgesv");
  return result;
}

SymmetricEigen symmetric_eigen(Matrix a) {
  const int n = a.rows();
  Vector values(n);
  require(
      LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', n, a.data(), leading_dimension(n), values.data()),
      "dsyevd");
  return {std::move(values), std::move(a)};
}

Matrix symmetric_power(Matrix a, double exponent) {
  constexpr double rounding = 1e-14;  // smaller eigenvalues, relatively, may come out negative
  SymmetricEigen eigen = symmetric_eigen(std::move(a));
  for (int k = 0; k < eigen.vectors.rows(); ++k) {
    const double factor =
        std::pow(std::max(eigen.values[k], rounding * eigen.values.back()), exponent / 2);
    for (double& value : eigen.vectors.row(k)) value *= factor;
  }
  return gram(eigen.vectors);
}

SymmetricEigen eigen_of_gram(Matrix a) {
  const int n = a.rows();
  const int stride = leading_dimension(n);
  Vector descending(n);
  Matrix right_vectors(n, n);  // not wanted, but its memory then holds the result
  // LAPACK sees the transpose, and overwrites it with its left vectors.
  require(LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', n, n, a.data(), stride, descending.data(), nullptr,
                         stride, right_vectors.data(), stride),
          "dgesdd");
  SymmetricEigen eigen{{}, std::move(right_vectors)};
  for (int j = 0; j < n; ++j) {
    eigen.values.push_back(descending[n - 1 - j] * descending[n - 1 - j]);
    std::ranges::copy(a.row(n - 1 - j), eigen.vectors.row(j).begin());
  }
  return eigen;
}

void polish_orthonormal_rows(Matrix& a) {
  Matrix factor = gram_of_rows(a);
  // The sums bound the Gram matrix's eigenvalues (Gershgorin), and so the rounding errors.
  bool is_close = true;
  for (int i = 0; i < a.rows(); ++i) {
    double others = 0;
    for (int j = 0; j < a.rows(); ++j)
      others += j == i ? 0 : std::abs(factor(i, j)) / std::sqrt(factor(i, i) * factor(j, j));
    is_close = is_close && others < 0.5;
  }
  if (!is_close || !cholesky(factor)) return orthonormalise_rows(a);
  invert_lower(factor);
  cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, a.rows(), a.cols(),
              1, factor.data(), leading_dimension(a.rows()), a.data(), leading_dimension(a.cols()));
}

void orthonormalise_rows(Matrix& a) {
  const int count = a.rows();
  const int length = a.cols();
  Vector reflectors(count);
  require(LAPACKE_dgeqrf(LAPACK_COL_MAJOR, length, count, a.data(), leading_dimension(length),
                         reflectors.data()),
          "dgeqrf");
  std::vector<bool> flipped(count);
  for (int i = 0; i < count; ++i) flipped[i] = a(i, i) < 0;
  require(LAPACKE_dorgqr(LAPACK_COL_MAJOR, length, count, count, a.data(),
                         leading_dimension(length), reflectors.data()),
          "dorgqr");
  for (int i = 0; i < count; ++i) {
    if (!flipped[i]) continue;
    for (double& value : a.row(i)) value = -value;
  }
}

}  // namespace eigenbayes::detail
