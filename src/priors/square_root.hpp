#pragma once

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

/// A matrix L whose product with standard normal z has a prior's covariance L L'. It takes blocks
/// as an AffineMap does.
class SquareRoot {
 public:
  virtual ~SquareRoot() = default;

  virtual int dimension() const = 0;  ///< of z
  virtual int size() const = 0;       ///< of L z
  /// The time of one product, in the multiplications of a sparse one.
  virtual double cost() const = 0;
  virtual void apply(ConstView z, View values) const = 0;
  /// z = L' values. It may overwrite `values`.
  virtual void apply_transposed(View values, View z) const = 0;
};

class DenseRoot final : public SquareRoot {
 public:
  /// Takes L', whose rows are the fields that each coordinate adds.
  explicit DenseRoot(Matrix fields) : fields_(std::move(fields)) {}

  int dimension() const override { return fields_.rows(); }
  int size() const override { return fields_.cols(); }
  double cost() const override { return dense_product_cost(dimension(), size()); }
  void apply(ConstView z, View values) const override;
  void apply_transposed(View values, View z) const override;

 private:
  /// A product with a large matrix waits for memory, so batches of chains read a copy in single
  /// precision. That changes the prior's covariance by a part in ten million.
  bool is_rounded_for(ConstView block) const;
  Strided<const float> rounded() const;

  Matrix fields_;
  mutable std::vector<int> varying_;  ///< the values that are not always zero, which those keep
  mutable std::vector<float> rounded_;
};

class DiagonalRoot final : public SquareRoot {
 public:
  explicit DiagonalRoot(Vector sd) : sd_(std::move(sd)) {}

  int dimension() const override { return static_cast<int>(sd_.size()); }
  int size() const override { return dimension(); }
  double cost() const override { return dimension(); }
  void apply(ConstView z, View values) const override {
    std::ranges::copy(z.values(), values.data);
    scale_rows(values, sd_);
  }
  void apply_transposed(View values, View z) const override { apply(values, z); }

 private:
  Vector sd_;
};

}  // namespace eigenbayes::detail
