#pragma once

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// a Q = (factor, 0) for an orthogonal Q, so that factor factor' = a a' with few columns.
///
/// Q is a product of Householder reflections with pivoting. They stop once what is left of every
/// row is under `tolerance` times that row's length, so the rows' units do not matter. Nearly
/// equal matrices give nearly equal factors, unless they straddle a choice of pivot.
class RowCompression {
 public:
  RowCompression() = default;
  RowCompression(ConstView a, double tolerance, Matrix& factor);

  /// block = Q' block
  void rotate(View block) const;

 private:
  Matrix reflectors_;  ///< rows v of the reflections I - v v'; row j is zero before entry j
};

/// Whether each row of `a` differs from that of `b` by at most `tolerance` times its length. The
/// narrower matrix counts as padded with zeros.
bool rows_agree(ConstView a, ConstView b, double tolerance);

}  // namespace eigenbayes::detail
