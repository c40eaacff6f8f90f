#include "inference/target.hpp"

#include <cmath>

#include "core/error.hpp"

namespace eigenbayes::detail {

Target::Target(Potential& potential, Gaussian reference) : potential_(potential) {
  set_reference(std::move(reference));
}

void Target::set_reference(Gaussian reference) {
  reference_ = std::move(reference);
  is_prior_ = reference_.rank() == 0 && dot(reference_.mean, reference_.mean) == 0;
  inverse_root_.reset();
  log_determinant_.reset();
  z_.resize(dimension());
  inside_.resize(reference_.rank());
  change_.resize(reference_.rank());
}

void Target::restrict(std::span<const double> full, std::span<double> inside) const {
  if (reference_.is_dense()) {
    std::copy(full.begin(), full.end(), inside.begin());
  } else {
    multiply(reference_.directions, Op::plain, full, inside);
  }
}

void Target::add_extended(std::span<const double> inside, std::span<double> full) const {
  if (reference_.is_dense()) {
    add_scaled(1, inside, full);
  } else {
    multiply(reference_.directions, Op::transposed, inside, full, 1, 1);
  }
}

// R = I + V'(T' - I) V
void Target::apply_root(const Matrix& root, Op op, std::span<double> v) {
  restrict(v, inside_);
  change_ = inside_;
  multiply(root, op == Op::plain ? Op::transposed : Op::plain, inside_, change_, 1, -1);
  add_extended(change_, v);
}

std::span<const double> Target::whitened(std::span<const double> w) {
  if (is_prior_) return w;
  std::copy(w.begin(), w.end(), z_.begin());
  apply_root(reference_.root, Op::plain, z_);
  add_scaled(1, reference_.mean, z_);
  return z_;
}

Vector Target::standardised(std::span<const double> z) {
  Vector w = combine(z, -1, reference_.mean);
  if (reference_.rank() == 0) return w;
  if (!inverse_root_) inverse_root_ = inverse(reference_.root);
  apply_root(*inverse_root_, Op::plain, w);
  return w;
}

double Target::log_determinant() {
  if (log_determinant_) return *log_determinant_;
  Matrix covariance = gram(reference_.root);
  if (covariance.rows() > 0 && !cholesky(covariance))
    fail("the reference Gaussian of a mode is singular. Use inference.reference = \"prior\".");
  double sum = 0;
  for (int k = 0; k < covariance.rows(); ++k) sum += std::log(covariance(k, k));
  return log_determinant_.emplace(sum);
}

bool Target::evaluate(Position& position) {
  const std::span<const double> z = whitened(position.w);
  position.potential = potential_.evaluate(z, position.gradient);
  return complete(z, position);
}

// The reference is applied to one position at a time, since a product's rounding depends on its
// width, and draws must not depend on how many chains a rank has.
bool Target::serve() {
  if (waiting_.empty()) return false;
  const auto served = std::exchange(waiting_, {});
  Matrix z(static_cast<int>(served.size()), dimension());
  Matrix gradients(z.rows(), static_cast<int>(served[0].first->gradient.size()));
  Vector values(served.size());
  for (int k = 0; k < z.rows(); ++k)
    std::ranges::copy(whitened(served[k].first->w), z.row(k).begin());
  potential_.evaluate_batch(z, values, gradients);
  for (int k = 0; k < z.rows(); ++k) {
    const auto [position, task] = served[k];
    position->potential = values[k];
    std::ranges::copy(gradients.row(k), position->gradient.begin());
    complete(z.row(k), *position);
    task.resume();
  }
  return true;
}

bool Target::complete(std::span<const double> z, Position& position) {
  position.value = position.potential;
  if (!is_prior_) {
    position.value += (dot(z, z) - dot(position.w, position.w)) / 2;
    if (!position.gradient.empty()) {
      add_scaled(1, z, position.gradient);
      apply_root(reference_.root, Op::transposed, position.gradient);
      add_scaled(-1, position.w, position.gradient);
    }
  }
  const bool finite =
      std::isfinite(position.value) &&
      (position.gradient.empty() || std::isfinite(dot(position.gradient, position.gradient)));
  if (!finite) position.value = INFINITY;
  return finite;
}

}  // namespace eigenbayes::detail
