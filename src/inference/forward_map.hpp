#pragma once

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// Maps the unknowns' values to this rank's readings.
///
/// It works on blocks, whose columns are modes, directions or chains. A block is contiguous, and
/// as wide as block_width() allows. All calls are collective over the space group.
class ForwardMap {
 public:
  virtual ~ForwardMap() = default;

  /// The rows of a block of unknowns, and of a block of readings, on this rank.
  virtual int inputs() const = 0;
  virtual int outputs() const = 0;
  /// Also linearises the map at each column. A column for which the model cannot be solved gets
  /// NaN readings.
  virtual void evaluate(ConstView unknowns, View readings) = 0;
  /// The Jacobian times `changes`. After evaluating one column, it is that column's Jacobian for a
  /// block of any width. After evaluating several, each column has its own. A linear map needs no
  /// evaluation first.
  virtual void apply(ConstView changes, View readings) = 0;
  /// The transpose of apply().
  virtual void apply_transposed(ConstView weights, View gradients) = 0;
  /// Whether the Jacobian of one column is much cheaper on a block than on one vector after
  /// another.
  virtual bool prefers_blocks() const { return false; }
  /// Whether it also takes blocks that are `batch_width` wide, and evaluates them much faster than
  /// column by column. A column's result must then depend neither on its place nor on the others.
  virtual bool takes_batches() { return false; }

  /// Roughly, the operations in evaluating one column.
  virtual double cost() const = 0;
};

}  // namespace eigenbayes::detail
