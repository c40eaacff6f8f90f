#pragma once

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

/// A prior is built once, as a map of some plain coordinates x. Under another *shape*, such as
/// another correlation length, x is no longer standard normal: it is T z for standard normal z.
/// This is that invertible T. The leading entries of x depend only on the leading ones of z.
///
/// It works in place, on blocks as an AffineMap does, and never communicates.
class Reshaping {
 public:
  virtual ~Reshaping() = default;

  virtual int dimension() const = 0;
  /// block = op(T) block
  virtual void apply(View block, Op op) const = 0;
  /// block = op(T)^-1 block
  virtual void solve(View block, Op op) const = 0;
  /// The time of one product, in the multiplications of a sparse one.
  virtual double cost() const = 0;

  enum class Power { one, minus_one };
  /// op(T), or its inverse, times each of these rows.
  Matrix of_rows(ConstView rows, Op op, Power power = Power::one) const;
};

}  // namespace eigenbayes::detail
