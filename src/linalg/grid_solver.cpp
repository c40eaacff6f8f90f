#include "linalg/grid_solver.hpp"

#include <cstring>

#include "core/error.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {

GridSolver::GridSolver(const std::array<Axis, 3>& axes, std::vector<int> rows)
    : rows_(std::move(rows)),
      values_(static_cast<int>(rows_.size()), batch_width),
      spare_(values_) {
  std::array<Vector, 3> rates;
  for (int k = 0; k < 3; ++k) {
    // With M = L L', the eigenvectors of L^-1 K L^-T times L^-T are those of K v = rate M v.
    Matrix lower = axes[k].mass;
    if (!cholesky(lower)) fail("the mass matrix of a grid's axis is not positive definite");
    invert_lower(lower);
    SymmetricEigen eigen = symmetric_eigen(
        product(product(lower, axes[k].stiffness), lower, Op::plain, Op::transposed));
    rates[k] = std::move(eigen.values);
    to_modes_[k] = product(eigen.vectors, lower);
    from_modes_[k] = transposed(to_modes_[k]);
  }
  for (const double z : rates[2]) {
    for (const double y : rates[1]) {
      for (const double x : rates[0]) inverse_eigenvalues_.push_back(1 / (x + y + z));
    }
  }
}

// Each product makes the slowest axis the fastest, so three restore the order.
void GridSolver::transform(const std::array<Matrix, 3>& matrices) {
  for (int k = 2; k >= 0; --k) {
    const int size = matrices[k].rows();
    kernels().turn_grid(matrices[k].data(), size, values_.rows() / size, values_.data(),
                        spare_.data());
    std::swap(values_, spare_);
  }
}

void GridSolver::solve(ConstView loads, View solutions) {
  constexpr std::size_t row_bytes = batch_width * sizeof(double);
  for (int k = 0; k < values_.rows(); ++k)
    std::memcpy(&values_(k, 0), &loads(rows_[k], 0), row_bytes);
  transform(to_modes_);
  for (int k = 0; k < values_.rows(); ++k) {
    for (int c = 0; c < batch_width; ++c)
      values_.data()[k * batch_width + c] *= inverse_eigenvalues_[k];
  }
  transform(from_modes_);
  set_zero(solutions);
  for (int k = 0; k < values_.rows(); ++k)
    std::memcpy(&solutions(rows_[k], 0), &values_(k, 0), row_bytes);
}

}  // namespace eigenbayes::detail
