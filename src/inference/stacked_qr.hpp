#pragma once

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// Adds rows to a least-squares problem: Q' (upper; rows) = (new upper; 0) for an orthogonal Q.
class StackedQr {
 public:
  StackedQr() = default;
  /// Updates `upper`, a regular upper triangle.
  StackedQr(View upper, Matrix rows);

  /// (top; bottom) = Q' (top; bottom), for right-hand sides. The new `bottom` is their residual.
  void rotate(View top, View bottom) const;

 private:
  void reduce_panel(int first, View upper);
  void rotate_panel(int first, View top, View bottom, Matrix& work) const;

  // A panel of a few columns has the reflection I - (I; V) T (I; V)'.
  Matrix reflectors_;  ///< the panels' V, side by side
  Matrix couplings_;   ///< their T', one above the other
};

/// The inverse of an upper triangle, by back substitution.
Matrix upper_inverse(const Matrix& upper);
/// log det(upper' upper)
double log_gram_determinant(const Matrix& upper);

}  // namespace eigenbayes::detail
