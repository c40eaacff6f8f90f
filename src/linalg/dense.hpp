#pragma once

#include <span>

#include "core/matrix.hpp"
#include "linalg/lanes.hpp"

// Dense algebra on row-major matrices, over BLAS and LAPACK.
namespace eigenbayes::detail {

enum class Op { plain, transposed };

template <class T>
Strided<T> strided(MatrixView<T> view) {
  return {view.data, view.rows, view.cols, view.stride};
}

/// Calls `visit` with a block's width, as a constant if it is a narrow one, so that loops over it
/// unroll.
template <class Visit>
void with_width(int width, const Visit& visit) {
  if (width == 1) return visit(std::integral_constant<int, 1>());
  if (width == batch_width) return visit(std::integral_constant<int, batch_width>());
  if (width == lanes) return visit(std::integral_constant<int, lanes>());
  visit(width);
}

/// c = alpha op(a) op(b) + beta c
void multiply(ConstView a, Op op_a, ConstView b, Op op_b, View c, double alpha = 1,
              double beta = 0);
Matrix product(ConstView a, ConstView b, Op op_a = Op::plain, Op op_b = Op::plain);

/// y = alpha op(a) x + beta y
void multiply(ConstView a, Op op, std::span<const double> x, std::span<double> y, double alpha = 1,
              double beta = 0);
Vector product(ConstView a, std::span<const double> x, Op op = Op::plain);

/// dots = vectors a', and vectors += coefficients a, for a few vectors, which are rows. Unlike
/// BLAS, these round each one's result alike however many there are.
void dots_with_rows(ConstView a, ConstView vectors, View dots);
void add_rows(ConstView a, ConstView coefficients, View vectors);

/// The time of a product with a dense matrix, in the multiplications of a sparse one, which also
/// has indices to fetch.
constexpr double dense_product_cost(double rows, double cols) { return rows * cols / 4; }

/// a'a
Matrix gram(ConstView a);
/// a a'
Matrix gram_of_rows(ConstView a);
/// Adds factor a'a to the lower triangle of `sum`.
void add_lower_gram(ConstView a, Matrix& sum, double factor = 1);
/// Copies the lower triangle to the upper one.
void mirror_lower(Matrix& matrix);

double dot(std::span<const double> x, std::span<const double> y);
/// y += alpha x
void add_scaled(double alpha, std::span<const double> x, std::span<double> y);
/// x = a x + b y + c z
void blend(double a, Matrix& x, double b, const Matrix& y, double c, const Matrix& z);
/// a + factor b
Vector combine(std::span<const double> a, double factor, std::span<const double> b);
/// The squared length of each row.
Vector row_squares(ConstView a);
/// The inner product of each column of `a` with the same column of `b`.
Vector column_dots(ConstView a, ConstView b);

/// Replaces a symmetric matrix by the lower triangle L with L L' = a. False if `a` is not
/// positive definite.
[[nodiscard]] bool cholesky(Matrix& a);
void invert_lower(Matrix& lower);
/// b = b lower'
void multiply_by_lower_transposed(View b, const Matrix& lower);
Matrix inverse(Matrix a);

struct SymmetricEigen {
  Vector values;   ///< ascending
  Matrix vectors;  ///< row j belongs to value j
};
SymmetricEigen symmetric_eigen(Matrix a);
/// A power of a positive semidefinite matrix.
Matrix symmetric_power(Matrix a, double exponent);
/// The eigenpairs of a'a for a square matrix, from its singular values, so that small ones keep
/// their digits.
SymmetricEigen eigen_of_gram(Matrix a);

/// Makes the rows orthonormal by Householder reflections, keeping each leading span and the
/// direction of each row. There must be no more rows than columns.
void orthonormalise_rows(Matrix& a);
/// The same, and several times as fast if the rows are nearly orthogonal already.
void polish_orthonormal_rows(Matrix& a);

}  // namespace eigenbayes::detail
