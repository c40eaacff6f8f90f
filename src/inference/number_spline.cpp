#include "inference/number_spline.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

/// On the diagonal, this keeps the system regular where points coincide or are too few.
constexpr double ridge = 1e-10;
constexpr int refinements = 4;
/// What an additive form leaves to the joint distance.
constexpr double joint_share = 1e-3;

double odd_power(double square, int power) {
  double result = std::sqrt(square);
  for (int k = 1; k < power; k += 2) result *= -square;
  return -result;  // The sign makes the kernel conditionally positive definite.
}

}  // namespace

int Spline::Form::terms(int dimension) const {
  int count = 1;
  for (int k = 1; k <= degree; ++k) count = count * (dimension + k) / k;
  return count;
}

Spline::Spline(const Normal& frame, ConstView centres, Form form)
    : frame_(frame), form_(form), centres_(transposed(placed(centres))) {
  const int terms = form.terms(centres.cols);
  for (int parent = 0; std::ssize(monomials_) + 1 < terms; ++parent) {
    for (int j = parent == 0 ? 0 : monomials_[parent - 1].second; j < centres.cols; ++j)
      monomials_.emplace_back(parent, j);
  }
  const int count = centres.rows;
  Matrix system(count + terms, count + terms);
  for (int i = 0; i < count; ++i) {
    fill_basis(centres_.column(i), system.row(i));
    for (int k = count; k < count + terms; ++k) system(k, i) = system(i, k);
  }
  for (int k = 0; k < count + terms; ++k) system(k, k) = k < count ? ridge : -ridge;
  inverse_ = transposed(inverse(system));  // It is the rows that have small residuals.
  system_ = std::move(system);
}

Matrix Spline::placed(ConstView points) const {
  const int size = points.cols;
  Matrix result(points.rows, form_.additive ? 2 * size : size);
  copy(frame_.whitened(points), result.view().col_range(0, size));
  const Vector sds = frame_.sds();
  for (int i = 0; i < points.rows && form_.additive; ++i) {
    for (int j = 0; j < size; ++j) result(i, size + j) = (points(i, j) - frame_.mean[j]) / sds[j];
  }
  // Typical distances are then 1, whose powers are of one size.
  for (double& value : result.values()) value /= std::sqrt(2 * size);
  return result;
}

void Spline::fill_basis(std::span<const double> place, std::span<double> basis) const {
  const int size = frame_.root.rows();
  const int count = centres_.cols();
  double* const out = basis.data();
  std::fill_n(out, count, 0.0);
  for (int j = 0; j < size; ++j) {
    const double* const centre = centres_.row(j).data();
    const double at = place[j];
    for (int i = 0; i < count; ++i) out[i] += (at - centre[i]) * (at - centre[i]);
  }
  const double share = form_.additive ? joint_share : 1;
  for (int i = 0; i < count; ++i) out[i] = share * odd_power(out[i], form_.power);
  for (int j = size; j < centres_.rows(); ++j) {
    const double* const centre = centres_.row(j).data();
    const double at = place[j];
    for (int i = 0; i < count; ++i)
      out[i] += odd_power((at - centre[i]) * (at - centre[i]), form_.power);
  }
  int next = count;
  out[next++] = 1;
  for (const auto& [parent, j] : monomials_) out[next++] = out[count + parent] * place[j];
}

Spline::Fit Spline::fit(std::span<const double> values) const {
  Fit result{Vector(system_.rows())};
  Vector residual;
  // High powers make the system ill-conditioned. What refinement leaves counts as a surprise.
  for (int pass = 0; pass <= refinements; ++pass) {
    if (pass > 0) multiply(inverse_, Op::plain, residual, result.coefficients, 1, 1);
    residual = to_vector(values);
    residual.resize(system_.rows());
    multiply(system_, Op::plain, result.coefficients, residual, -1, 1);
  }
  for (int i = 0; i < centres_.cols(); ++i)
    result.surprises.push_back(result.coefficients[i] / inverse_(i, i) + residual[i]);
  return result;
}

Vector Spline::evaluate(std::span<const double> coefficients, ConstView points) const {
  const Matrix places = placed(points);
  Vector basis(inverse_.rows());
  Vector result(points.rows);
  for (int i = 0; i < points.rows; ++i) {
    fill_basis(places.row(i), basis);
    result[i] = dot(basis, coefficients);
  }
  return result;
}

Matrix Spline::weights(ConstView points) const {
  const Matrix places = placed(points);
  Matrix bases(points.rows, inverse_.rows());
  for (int i = 0; i < points.rows; ++i) fill_basis(places.row(i), bases.row(i));
  return product(bases, inverse_.view().col_range(0, centres_.cols()));
}

}  // namespace eigenbayes::detail::integrator
