#pragma once

#include <optional>
#include <span>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A dense symmetric matrix whose leading rows are eliminated by L D L', without pivoting. Row i is
/// on rank i modulo their number, and only its entries up to the diagonal count. A matrix that is
/// not symmetric takes two fronts, the sides of L D U', of which the second holds its transpose.
class Front {
 public:
  Front(Comm comm, int size, int pivots);

  /// Makes it zero.
  void reset();
  /// Adds to one of this rank's rows, in ascending columns.
  void add(int row, std::span<const int> columns, const double* values);
  /// Returns the number of negative pivots, or nothing if one is zero or not finite. Collective.
  static std::optional<int> eliminate(std::span<Front> sides);
  /// One of this rank's rows of the Schur complement, counted from its start, up to the diagonal.
  void copy_remainder(int row, double* into) const;
  void release_remainder();

  /// Takes a block whose sum over the ranks is the right-hand side. It leaves D^-1 L^-1 of that in
  /// the pivots' rows, and in the others a sum that is the Schur complement's. Collective.
  void forward(Matrix& block) const;
  /// Completes the solution, given the other rows of it on every rank. Collective.
  void backward(Matrix& block) const;

 private:
  /// Some columns, with this rank's rows from the first of them on.
  struct Strip {
    int first;
    int width;
    Matrix values;
    Matrix inverse;  ///< of the diagonal block of L
    Vector inverse_pivots;

    int end() const { return first + width; }
  };

  /// How many of this rank's rows come before this one.
  int rows_before(int row) const { return (row + comm_.size() - 1 - comm_.rank()) / comm_.size(); }
  int row_at(int place) const { return place * comm_.size() + comm_.rank(); }
  template <class Block>
  auto from_row(Block& values, int first_row, int row) const {
    const int skipped = rows_before(row) - rows_before(first_row);
    return values.view().row_range(skipped, values.rows() - skipped);
  }
  Matrix diagonal_block(const Strip& strip) const;
  static std::optional<int> factor_diagonal(Matrix block, Strip& strip);
  Matrix gather_rows(ConstView mine, int first) const;

  Comm comm_;
  int size_;
  int pivots_;
  int pivot_strips_ = 0;
  std::vector<Strip> strips_;
};

}  // namespace eigenbayes::detail
