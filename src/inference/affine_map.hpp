#pragma once

#include <functional>
#include <memory>

#include "core/comm.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

class DenseMap;

/// x = offset + A z, for the entries of x that this space rank holds. Blocks are contiguous, and as
/// wide as block_width() allows.
class AffineMap {
 public:
  AffineMap(int dimension, Vector offset) : dimension_(dimension), offset_(std::move(offset)) {}
  virtual ~AffineMap() = default;

  /// The length of z.
  int dimension() const { return dimension_; }
  int size() const { return static_cast<int>(offset_.size()); }
  const Vector& offset() const { return offset_; }

  /// values = A z
  virtual void apply(ConstView z, View values) const = 0;
  /// z = A' weights, over this space rank's entries alone
  virtual void apply_transposed(ConstView weights, View z) const = 0;
  /// The time of one product, in the multiplications of a sparse one.
  virtual double cost() const = 0;
  /// Not null if A is stored entry by entry.
  virtual const DenseMap* as_dense() const { return nullptr; }

  /// values = offset + A z
  void evaluate(ConstView z, View values) const;
  Vector operator()(std::span<const double> z) const;

 private:
  int dimension_;
  Vector offset_;
};

/// An AffineMap with A = rows diag(scales). The groups of an ensemble may each hold a share of the
/// rows, and then every product is collective over it.
class DenseMap final : public AffineMap {
 public:
  DenseMap(Matrix rows, Vector offset);
  /// `share` has this group's rows, and `owner`, if any, keeps them alive.
  DenseMap(ConstView share, Vector scales, Vector offset, Comm ensemble,
           std::shared_ptr<const void> owner = nullptr);

  const Comm& ensemble() const { return ensemble_; }
  int rows_here() const { return share_.rows; }
  /// Some of this group's rows of A.
  void copy_rows(int first, View into) const;

  void apply(ConstView z, View values) const override;
  void apply_transposed(ConstView weights, View z) const override;
  double cost() const override;
  const DenseMap* as_dense() const override { return this; }

 private:
  std::shared_ptr<const void> owner_;
  ConstView share_;
  Vector scales_;  ///< empty for ones
  Comm ensemble_;
};

/// Visits the columns of A, or of A', a block at a time, with the number of the block's first.
void for_each_column_block(const AffineMap& map, Op op,
                           const std::function<void(int first, ConstView columns)>& visit);
/// A or A', as `form` says, from the columns of the one that `products` names.
Matrix entries_of(const AffineMap& map, Op products, Op form);
/// The same map entry by entry, from the columns of A or of A'.
std::shared_ptr<const AffineMap> multiplied_out(const AffineMap& map, Op op);

/// The first coordinates of z, each times its scale.
class LeadingCoordinates final : public AffineMap {
 public:
  LeadingCoordinates(int dimension, Vector scales)
      : AffineMap(dimension, Vector(scales.size())), scales_(std::move(scales)) {}

  void apply(ConstView z, View values) const override;
  void apply_transposed(ConstView weights, View z) const override;
  double cost() const override { return size(); }

 private:
  Vector scales_;
};

}  // namespace eigenbayes::detail
