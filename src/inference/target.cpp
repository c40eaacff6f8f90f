#include "inference/target.hpp"

#include <array>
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
void Target::apply_root(const Matrix& root, Op op, View rows) {
  const View inside = reshaped(inside_, rows.rows, reference_.rank());
  const View change = reshaped(change_, rows.rows, reference_.rank());
  reference_.is_dense() ? copy(rows, inside) : dots_with_rows(reference_.directions, rows, inside);
  if (op == Op::plain) set_zero(change);
  op == Op::plain ? add_rows(root, inside, change) : dots_with_rows(root, inside, change);
  if (reference_.is_dense()) return copy(change, rows);
  add_scaled(-1, inside.values(), change.values());
  add_rows(reference_.directions, change, rows);
}

void Target::whiten(View rows) {
  if (is_prior_) return;
  apply_root(reference_.root, Op::plain, rows);
  for (int k = 0; k < rows.rows; ++k) add_scaled(1, reference_.mean, rows.row(k));
}

std::span<const double> Target::whitened(std::span<const double> w) {
  if (is_prior_) return w;
  const View z = reshaped(z_, 1, dimension());
  copy(as_row(w), z);
  whiten(z);
  warp_.apply(z.values());
  return z.values();
}

Vector Target::standardised(std::span<const double> z) {
  Vector w(z.begin(), z.end());
  warp_.invert(w);
  add_scaled(-1, reference_.mean, w);
  if (reference_.rank() == 0) return w;
  if (!inverse_root_) inverse_root_ = inverse(reference_.root);
  apply_root(*inverse_root_, Op::plain, as_writable_row(w));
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
  evaluate(std::array{&position});
  return std::isfinite(position.value);
}

void Target::evaluate(std::span<Position* const> positions) {
  const auto count = static_cast<int>(positions.size());
  const View z = reshaped(z_, count, dimension());
  const View gradients =
      reshaped(gradients_, count, static_cast<int>(positions[0]->gradient.size()));
  potentials_.resize(count);
  for (int k = 0; k < count; ++k) std::ranges::copy(positions[k]->w, z.row(k).begin());
  whiten(z);
  const View unwarped = reshaped(unwarped_, warp_.is_empty() ? 0 : count, dimension());
  copy(z.row_range(0, unwarped.rows), unwarped);
  for (int k = 0; k < unwarped.rows; ++k) warp_.apply(z.row(k));
  potential_.evaluate_batch(z, potentials_, gradients);
  // Psi = Phi + (|z|^2 - |w|^2) / 2 - log det g'
  if (!is_prior_ && gradients.cols > 0) add_scaled(1, z.values(), gradients.values());
  for (int k = 0; k < count; ++k) {
    positions[k]->value = positions[k]->potential = potentials_[k];
    if (k < unwarped.rows)
      positions[k]->value -= warp_.pull_back(unwarped.row(k), gradients.row(k));
  }
  if (!is_prior_ && gradients.cols > 0) apply_root(reference_.root, Op::transposed, gradients);
  for (int k = 0; k < count; ++k) {
    auto& [w, gradient, value, potential] = *positions[k];
    std::ranges::copy(gradients.row(k), gradient.begin());
    if (!is_prior_) {
      value += (dot(z.row(k), z.row(k)) - dot(w, w)) / 2;
      if (!gradient.empty()) add_scaled(-1, w, gradient);
    }
    if (!std::isfinite(value + (gradient.empty() ? 0 : dot(gradient, gradient)))) value = INFINITY;
  }
}

bool Target::serve() {
  if (waiting_.empty()) return false;
  evaluate(std::exchange(waiting_, {}));
  for (const std::coroutine_handle<> task : std::exchange(tasks_, {})) task.resume();
  return true;
}

}  // namespace eigenbayes::detail
