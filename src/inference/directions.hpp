#pragma once

#include <optional>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// Orthonormal directions among standard normal coordinates, which are then standard normal too.
/// Blocks have a row for each coordinate.
class Directions {
 public:
  static Directions all(int dimension) { return {dimension, std::nullopt}; }
  static Directions none(int dimension) { return {dimension, Matrix(0, dimension)}; }

  int dimension() const { return dimension_; }
  int size() const { return rows_ ? rows_->rows() : dimension_; }
  bool are_all() const { return !rows_; }

  /// Some of them as a block, padded with zeros to `width`.
  Matrix block(int first, int width) const;
  /// A vector's coordinate along each.
  Vector along(std::span<const double> vector) const;
  /// Takes the part along them out of a block.
  void remove_from(Matrix& block) const;
  /// Adds the directions in which the columns' mean square outside them exceeds `floor`, and
  /// returns their number. Every rank gets the root's. Collective.
  int extend(Matrix block, double floor, const Comm& comm);

 private:
  Directions(int dimension, std::optional<Matrix> rows)
      : dimension_(dimension), rows_(std::move(rows)) {}

  int dimension_;
  std::optional<Matrix> rows_;
};

}  // namespace eigenbayes::detail
