#pragma once

#include "core/comm.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

/// A dense matrix whose blocks are dealt round a grid of ranks, as ScaLAPACK has it. On one rank it
/// is a plain matrix, and then its work goes to LAPACK. All calls that take or give whole rows are
/// collective.
class CyclicMatrix {
 public:
  /// On this rank alone.
  explicit CyclicMatrix(Matrix whole = {});
  /// Of zeros.
  CyclicMatrix(const Comm& comm, int rows, int cols);

  const Comm& comm() const { return comm_; }
  bool is_spread() const { return comm_.size() > 1; }
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  /// This rank's blocks, which are the whole matrix unless it is spread.
  Matrix& local() { return local_; }
  const Matrix& local() const { return local_; }

  /// The grid has this many ranks down and across, in the order of the rows.
  std::array<int, 2> grid() const;
  int block() const;

  /// Shows every rank some rows at a time. With `is_lower`, they end with their diagonal block.
  void for_each_panel(const std::function<void(int first, ConstView rows)>& visit,
                      bool is_lower = false) const;
  /// Adds the sum of the ranks' `rows` to the rows from `first` on, and destroys them.
  void add_rows(int first, Matrix& rows);
  /// The same for rows at any positions, each of which one rank has.
  void add_rows(std::span<const int> positions, ConstView rows);
  /// Adds R'R, at least to the lower triangle, where each rank has some `rows` of R.
  void add_gram(ConstView rows);
  /// Adds factor R'R, where every rank has all the `rows` of R.
  void add_shared_gram(ConstView rows, double factor = 1);

  /// target = alpha rows op(this) + beta target, where each rank has rows of its own.
  void multiply_own(ConstView rows, Op op, View target, double alpha = 1, double beta = 0) const;
  /// rows op(this), for rows that every rank has.
  Matrix shared_product(ConstView rows, Op op = Op::plain) const;
  /// op(this) x, likewise.
  Vector times(std::span<const double> x, Op op = Op::plain) const;

  Vector diagonal() const;
  void add_to_diagonal(std::span<const double> values);
  void scale_rows(std::span<const double> factors);
  void scale_columns(std::span<const double> factors);
  void clear_upper_triangle();

 private:
  template <class Visit>
  void for_each_on_diagonal(const Visit& visit) const;

  Comm comm_;
  int rows_;
  int cols_;
  std::vector<int> my_rows_;  ///< empty unless it is spread, as are the columns
  std::vector<int> my_cols_;
  Matrix local_;
};

}  // namespace eigenbayes::detail
