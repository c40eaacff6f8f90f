#pragma once

#include "inference/potential.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

/// Phi(z) = |data - matrix z|^2 / 2 + constant
class LinearPotential final : public Potential {
 public:
  explicit LinearPotential(Matrix matrix) : matrix_(std::move(matrix)), residual_(matrix_.rows()) {}

  void set_data(Vector data, double constant) {
    data_ = std::move(data);
    constant_ = constant;
  }
  const Matrix& matrix() const { return matrix_; }

  int dimension() const override { return matrix_.cols(); }
  double cost() const override {
    return static_cast<double>(matrix_.values().size()) + step_overhead;
  }

  double evaluate(std::span<const double> z, std::span<double> gradient) override {
    residual_ = data_;
    multiply(matrix_, Op::plain, z, residual_, 1, -1);
    if (!gradient.empty()) multiply(matrix_, Op::transposed, residual_, gradient);
    return dot(residual_, residual_) / 2 + constant_;
  }

  void apply_hessian(std::span<const double> /*z*/, std::span<const double> direction,
                     std::span<double> result) override {
    multiply(matrix_, Op::plain, direction, residual_);
    multiply(matrix_, Op::transposed, residual_, result);
  }
  bool has_exact_hessian() const override { return true; }
  bool is_quadratic() const override { return true; }

 private:
  Matrix matrix_;
  Vector data_;
  double constant_ = 0;
  Vector residual_;
};

}  // namespace eigenbayes::detail
