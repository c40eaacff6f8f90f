#pragma once

#include "linalg/lanes.hpp"

// The inner loops that decide the run time. kernels_simd.cpp is compiled once for each x86-64
// level and the best is picked at start-up, so one binary serves a mixed cluster. Only plain data
// crosses this interface: an inline function compiled for AVX-512 must not leak to other callers.
namespace eigenbayes::detail {

/// Up to `lanes` consecutive pivots of a sparse L D L' factor, with one list of rows below them.
///
/// Its values are rows of `lanes` numbers: first `lanes` rows for the inverse of the diagonal
/// block of L, stored by columns, then one for 1/D, one for D, and one for each row below.
struct Panel {
  int pivots[lanes];  ///< matrix rows; unused places repeat the first
  int width;
  int row_count;
  std::int64_t first_row;    ///< in the list of all rows
  std::int64_t first_value;  ///< in the list of all values
  std::int64_t first_update;
  int update_count;
};
constexpr int panel_header_rows = lanes + 2;
/// The kernels may read this many numbers past the last panel.
constexpr int factor_padding = lanes * lanes;
/// They also read this many entries before and after the list of rows, to fetch those rows early.
constexpr int rows_ahead = 12;

/// An earlier panel's rows, from its row `first` on, begin with some pivots of a later one.
struct PanelUpdate {
  int panel;
  int first;
  unsigned hits;  ///< a bit for each of those pivots
};

struct FactorView {
  int panel_count;
  int eliminated;  ///< the later panels only receive updates
  const Panel* panels;
  const int* rows;
  const PanelUpdate* updates;
  double* values;
  /// Null for a symmetric matrix. Otherwise the factor is L D U', and these are the values of U,
  /// which begin as the entries of the transposed matrix.
  double* mirror;
};

/// Up to `lanes` consecutive pivots of a BatchFactor. Its values are a row for each of its pivots
/// and of the rows below, with an entry for each pivot. The diagonal holds its inverse.
struct BatchPanel {
  int width;
  int below;
  int first_row;    ///< in the list of all rows: the pivots, and then those below
  int first_value;  ///< counted in entries, each of which is `batch_width` numbers
};

struct BatchFactorView {
  int panel_count;
  const BatchPanel* panels;
  const int* rows;
  /// For each panel in turn, the entry that each pair of its rows below updates.
  const int* targets;
  double* values;
};

/// The recursion x[order[k]] = (row k of weights) x + scales[k] z[k], for k = 0, 1, ...
struct Recursion {
  CsrView weights;
  const int* order;
  const double* scales;
};

/// Row-major blocks whose width is 1 or a multiple of `lanes`.
struct SmoothingBlocks {
  int rows;
  int width;
  const double* jacobi;  ///< one number for each row
  const double* image;
  double* residual;
  double* direction;
  double* solution;
};

/// Hexahedra with `side` nodes and as many quadrature points along each axis.
struct Cubes {
  int count;
  int side;
  // Row-major matrices of one axis.
  const double* values;  ///< from the nodes to the points
  const double* slopes;  ///< from values at the points to derivatives there
  // These have a run of the nodes or points for each cell.
  const int* nodes;
  const int* classes;          ///< the rows of the conductivity
  const double* metric[3][3];  ///< with the quadrature's weights; null where it is zero
};
constexpr int most_cube_side = 8;
/// The lines of a grid that are taken at once.
constexpr int grid_lines = 6;

struct Kernels {
  /// y = a x for row-major blocks, `width` being 1 or a multiple of `batch_width`.
  void (*sparse_product)(CsrView a, const double* x, double* y, int width);
  /// x += a' y
  void (*add_transposed_product)(CsrView a, Strided<const double> y, Strided<double> x);
  /// From z to x, and the transpose of that, which spoils x.
  void (*recur)(Recursion recursion, Strided<const double> z, Strided<double> x);
  void (*recur_transposed)(Recursion recursion, Strided<double> x, Strided<double> z);
  /// dots = vectors a' and vectors += coefficients a, for up to `batch_width` vectors, which are
  /// rows. The result for one of them does not depend on the others, not even in its rounding.
  void (*dots_with_rows)(Strided<const double> a, Strided<const double> vectors,
                         Strided<double> dots);
  void (*add_rows)(Strided<const double> a, Strided<const double> coefficients,
                   Strided<double> vectors);
  /// The same for a matrix that is stored in single precision. The sums are in double.
  void (*dots_with_float_rows)(Strided<const float> a, Strided<const double> vectors,
                               Strided<double> dots);
  void (*add_float_rows)(Strided<const float> a, Strided<const double> coefficients,
                         Strided<double> vectors);
  /// Cholesky's factorisation in place, and a solve with it for a block that is `batch_width` wide.
  void (*factorise_batch)(BatchFactorView factor);
  void (*solve_batch)(BatchFactorView factor, double* x);
  /// Turns the matrix entries in the panels into their factor, without pivoting. Returns the
  /// number of negative pivots, or -1 if one is zero or not finite. `place` is workspace, one for
  /// each matrix row.
  int (*factorise)(FactorView factor, int* place);
  /// Solve in place with L D and with L', for a row-major block, `width` being 1 or a multiple of
  /// `lanes`.
  void (*forward)(FactorView factor, double* x, int width);
  void (*backward)(FactorView factor, double* x, int width);
  /// Both, with these values in place of the factor's, for a block that is `batch_width` wide.
  void (*solve_rounded)(FactorView factor, const float* values, float* x);
  /// residual -= image; direction = memory direction + step jacobi residual; solution += direction
  void (*smoothing_step)(SmoothingBlocks blocks, double memory, double step);
  /// result = a'b for blocks that are `lanes` wide.
  void (*block_inner_products)(const double* a, const double* b, int rows, double* result);
  /// target = alpha block small + beta target for such blocks, which may be the same one.
  void (*block_product)(const double* block, const double* small, int rows, double alpha,
                        double beta, double* target);
  /// products = V'block, for `count` vectors `stride` apart and a block that is `lanes` wide.
  void (*project_block)(const double* vectors, std::int64_t stride, int count, const double* block,
                        int rows, double* products);
  /// block -= V coefficients, likewise.
  void (*subtract_combination)(const double* vectors, std::int64_t stride, int count,
                               const double* coefficients, int rows, double* block);
  /// For each pair of rows i and j, a_i . b_j + a_j . b_i, of blocks whose width is a multiple of
  /// `lanes`.
  void (*crossed_dots)(const int* pairs, std::int64_t count, const double* a, const double* b,
                       int width, double* result);
  /// result += K(a) u, for blocks that are `batch_width` wide.
  void (*conduct_cubes)(Cubes cubes, const double* a, const double* u, double* result);
  /// result += the derivative of v' K(a) u with respect to a, for such blocks.
  void (*cube_energies)(Cubes cubes, const double* v, const double* u, double* result);
  /// The values of such a block at the points, cell after cell, and result += the transpose of
  /// that. They need neither classes nor metric.
  void (*interpolate_cubes)(Cubes cubes, const double* u, double* result);
  void (*spread_cubes)(Cubes cubes, const double* weights, double* result);
  /// out[r][i] = sum of matrix[i][k] in[k][r], for a square matrix of this size, r below `rest`,
  /// and entries that are `batch_width` numbers. Both need room for `grid_lines` more of r.
  void (*turn_grid)(const float* matrix, int size, int rest, const float* in, float* out);
  void (*exponential)(double* values, int count);
  void (*logarithm)(double* values, int count);
  /// log(1 + exp(value))
  void (*softplus)(double* values, int count);
  /// False if any value is outside the range or not a number.
  bool (*all_within)(const double* values, int count, double lowest, double highest);
};

/// The best kernels that this processor runs. EIGENBAYES_SIMD=avx2 or =baseline asks for older
/// ones.
const Kernels& kernels();

}  // namespace eigenbayes::detail
