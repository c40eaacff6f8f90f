#include "linalg/grid_solver.hpp"

#include "core/error.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {
namespace {

/// Divides the values by the largest size among them, and multiplies `scale` by it.
std::vector<float> rounded(std::span<const double> values, double& scale) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  scale *= largest;
  std::vector<float> result;
  for (const double value : values) result.push_back(static_cast<float>(value / largest));
  return result;
}

}  // namespace

GridSolver::GridSolver(const std::array<Axis, 3>& axes, std::vector<int> rows)
    : rows_(std::move(rows)) {
  std::array<Vector, 3> rates;
  for (int k = 0; k < 3; ++k) {
    // With M = L L', the eigenvectors of L^-1 K L^-T times L^-T are those of K v = rate M v.
    Matrix lower = axes[k].mass;
    if (!cholesky(lower)) fail("the mass matrix of a grid's axis is not positive definite");
    invert_lower(lower);
    SymmetricEigen eigen = symmetric_eigen(
        product(product(lower, axes[k].stiffness), lower, Op::plain, Op::transposed));
    sizes_[k] = lower.rows();
    rates[k] = std::move(eigen.values);
    const Matrix modes = product(eigen.vectors, lower);
    to_modes_[k] = rounded(modes.values(), scale_);
    from_modes_[k] = rounded(transposed(modes).values(), scale_);
  }
  Vector inverses;
  for (const double z : rates[2]) {
    for (const double y : rates[1]) {
      for (const double x : rates[0]) inverses.push_back(1 / (x + y + z));
    }
  }
  inverse_eigenvalues_ = rounded(inverses, scale_);
  values_.resize((rows_.size() + std::size_t{grid_lines} * std::ranges::max(sizes_)) * batch_width);
  spare_ = values_;
}

// Each product makes the slowest axis the fastest, so three restore the order.
void GridSolver::transform(const std::array<Floats, 3>& matrices) {
  const auto points = static_cast<int>(rows_.size());
  for (int k = 2; k >= 0; --k) {
    kernels().turn_grid(matrices[k].data(), sizes_[k], points / sizes_[k], values_.data(),
                        spare_.data());
    std::swap(values_, spare_);
  }
}

void GridSolver::solve(ConstView loads, View solutions) {
  const auto for_each_entry = [&](const auto& visit) {
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      const std::size_t row = rows_[k];
      for (int c = 0; c < batch_width; ++c) visit(k * batch_width + c, row * batch_width + c, c);
    }
  };
  // Each column is brought into the range of single precision.
  std::array<double, batch_width> sizes{};
  std::array<double, batch_width> inverses{};
  for_each_entry([&](auto /*own*/, auto given, int c) { sizes[c] += std::abs(loads.data[given]); });
  for (int c = 0; c < batch_width; ++c) inverses[c] = sizes[c] > 0 ? 1 / sizes[c] : 0;
  for_each_entry([&](auto own, auto given, int c) {
    values_[own] = static_cast<float>(inverses[c] * loads.data[given]);
  });
  transform(to_modes_);
  for (std::size_t k = 0; k < rows_.size(); ++k) {
    const float factor = inverse_eigenvalues_[k];
    for (int c = 0; c < batch_width; ++c) values_[k * batch_width + c] *= factor;
  }
  transform(from_modes_);
  set_zero(solutions);
  for (double& size : sizes) size *= scale_;
  for_each_entry([=, found = values_.data()](auto own, auto given, int c) {
    solutions.data[given] = sizes[c] * found[own];
  });
}

}  // namespace eigenbayes::detail
