#pragma once

#include "inference/record_walk.hpp"
#include "inference/row_compression.hpp"
#include "inference/stacked_qr.hpp"

namespace eigenbayes::detail {

/// A step of a square-root Kalman filter over a block of knots, as far as it needs no data.
///
/// Given the earlier readings, the state before the block is mean + start xi, with xi standard
/// normal. The block's unknowns u are xi and its innovations. They add M u to the misfits and X u
/// to the last state. With R'R = I + M'M and X R^-1 Q = (root, 0) for an orthogonal Q, the
/// coordinates v = Q' R u have unit covariance given this block's readings too. The first of them
/// are the next block's xi, and no later reading depends on the others.
class RecordBlock {
 public:
  /// The walk stands at the block. Without `smooth`, to_unknowns() is empty.
  RecordBlock(RecordWalk& walk, const Matrix& start, bool smooth);

  const Matrix& root() const { return root_; }
  /// R^-1 Q, which takes v to u.
  const Matrix& to_unknowns() const { return to_unknowns_; }
  /// log det(I + M'M)
  double log_determinant() const { return log_determinant_; }
  /// Whether root() is `start`, so that this step also serves a next block with the same model.
  bool settled() const { return settled_; }

  /// Takes in the block's readings, for a column of each argument at a time. `misfits` are those of
  /// the predicted `states`, and become independent, standard normal residuals. `coordinates` must
  /// be zero, and gets the mean of v.
  void update(View misfits, View coordinates, View states) const;

 private:
  Matrix root_, to_unknowns_;
  StackedQr by_readings_;
  RowCompression by_states_;
  double log_determinant_ = 0;
  bool settled_ = false;
};

}  // namespace eigenbayes::detail
