#include "inference/number_climb.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

constexpr int most_iterations = 80;
/// In sds. Noise of 1e-3 then leaves the curvature usable, and a thin ridge hardly bends in a step.
constexpr double usual_spacing = 0.1;
constexpr double longest_step = 4;

/// root diag(entries) root'
Matrix in_frame(const Matrix& root, std::span<const double> entries) {
  Matrix scaled = root;
  scale_columns(scaled, entries);
  return product(scaled, root, Op::plain, Op::transposed);
}

/// T with T'T the inverse of the decomposed matrix.
Matrix inverse_root(SymmetricEigen eigen) {
  for (double& value : eigen.values) value = 1 / std::sqrt(value);
  scale_rows(eigen.vectors, eigen.values);
  return std::move(eigen.vectors);
}

}  // namespace

double height(const Space& space, std::span<const double> u, double log_likelihood) {
  if (log_likelihood == -HUGE_VAL) return log_likelihood;
  const Vector z = space.to_z(u);
  return log_likelihood - dot(z, z) / 2;
}

Climb::Climb(const Space& space, Vector start, double log_likelihood)
    : space_(&space),
      normal_{std::move(start), Matrix(space.size(), space.size())},
      log_likelihood_(log_likelihood) {
  const Vector curvature = space.stretch(normal_.mean).curvature;
  for (int j = 0; j < space.size(); ++j)
    normal_.root(j, j) = 1 / std::sqrt(std::max(curvature[j], 0.25));
  ask_differences();
}

void Climb::advance(std::span<const double> log_likelihoods) {
  if (stage_ == Stage::differences) {
    take_differences(log_likelihoods);
  } else if (stage_ == Stage::step) {
    take_step(log_likelihoods[0]);
  } else if (integrator::height(*space_, wanted_[0], log_likelihoods[0]) > height()) {
    move_to(wanted_[0], log_likelihoods[0]);
    step_ = combine(step_, 1, step_);
    ask_longer_step();
  } else {
    ask_differences();
  }
}

void Climb::ask_differences() {
  stage_ = Stage::differences;
  wanted_.clear();
  if (++iterations_ > most_iterations) return;
  // Steps in the later numbers then leave the earlier ones, which are the dear ones, as they are.
  normal_.make_triangular();
  const Matrix& root = normal_.root;
  for (int j = 0; j < root.rows(); ++j) {
    const Vector ahead = combine(normal_.mean, spacing_, root.row(j));
    wanted_.push_back(ahead);
    wanted_.push_back(combine(normal_.mean, -spacing_, root.row(j)));
    for (int k = 0; k < j; ++k) wanted_.push_back(combine(ahead, spacing_, root.row(k)));
  }
}

void Climb::take_differences(std::span<const double> values) {
  if (std::ranges::min(values) == -HUGE_VAL) {
    spacing_ /= 10;
    ask_differences();
    if (spacing_ < 5e-5) wanted_.clear();  // against a wall of the likelihood
    return;
  }
  const int size = space_->size();
  const Space::Stretch stretch = space_->stretch(normal_.mean);
  Vector pull = space_->to_z(normal_.mean);
  for (int j = 0; j < size; ++j) pull[j] *= -stretch.slope[j];
  Vector gradient = product(normal_.root, pull);
  const Matrix prior = in_frame(normal_.root, stretch.curvature);

  Matrix curvature = prior;
  Vector ahead(size);
  const double area = spacing_ * spacing_;
  for (int j = 0, next = 0; j < size; ++j) {
    ahead[j] = values[next++] - log_likelihood_;
    const double behind = values[next++] - log_likelihood_;
    gradient[j] += (ahead[j] - behind) / (2 * spacing_);
    curvature(j, j) -= (ahead[j] + behind) / area;
    for (int k = 0; k < j; ++k)
      curvature(j, k) -= (values[next++] - log_likelihood_ - ahead[j] - ahead[k]) / area;
  }
  mirror_lower(curvature);

  // Where the height is convex, the size of its curvature still gives the scale of a step.
  SymmetricEigen eigen = symmetric_eigen(curvature);
  const bool saddle = eigen.values[0] < -0.5;
  for (int j = 0; j < size; ++j) {
    const auto direction = eigen.vectors.row(j);
    const double least = dot(direction, product(prior, direction)) / 2;
    eigen.values[j] = std::max({std::abs(eigen.values[j]), least, 1e-8});
  }
  settled_ = std::ranges::min(eigen.values) > 0.3 && std::ranges::max(eigen.values) < 3;
  const Matrix change = inverse_root(std::move(eigen));
  normal_.root = product(change, normal_.root);
  gradient_ = product(change, gradient);
  // A line of symmetry has no slope across it, so a climb must be pushed off.
  if (saddle && std::abs(gradient_[0]) < 1) gradient_[0] = std::copysign(1, gradient_[0]);
  spacing_ = std::clamp(std::sqrt(1e-10 * std::abs(log_likelihood_)), usual_spacing, 0.5);
  ask_step();
}

double Climb::distance_in_z(std::span<const double> point) const {
  const Vector change = combine(space_->to_z(point), -1, space_->to_z(normal_.mean));
  return std::sqrt(dot(change, change));
}

void Climb::ask_step() {
  Vector metric = space_->stretch(normal_.mean).slope;
  for (double& value : metric) value *= value;
  const SymmetricEigen eigen = symmetric_eigen(in_frame(normal_.root, metric));
  const Vector slopes = product(eigen.vectors, gradient_);
  // Levenberg and Marquardt's damping, raised until the step fits the trust region.
  for (double damping = 0;; damping = 1.5 * damping + 0.1) {
    Vector damped = slopes;
    for (std::size_t j = 0; j < damped.size(); ++j)
      damped[j] /= 1 + damping * std::abs(eigen.values[j]);
    predicted_ = dot(damped, slopes) - dot(damped, damped) / 2;
    step_ = product(normal_.root, product(eigen.vectors, damped, Op::transposed), Op::transposed);
    wanted_ = {combine(normal_.mean, 1, step_)};
    if (!(predicted_ > 1e-3) || distance_in_z(wanted_[0]) <= radius_) break;
  }
  stage_ = Stage::step;
  if (predicted_ > 1e-3) return;
  if (settled_ || radius_ < 1e-6) {
    wanted_.clear();
  } else {
    ask_differences();
  }
}

void Climb::take_step(double value) {
  const double ratio = (integrator::height(*space_, wanted_[0], value) - height()) / predicted_;
  const double length = distance_in_z(wanted_[0]);
  if (ratio < 0.25) radius_ = length / 2.5;
  if (ratio > 0.7) radius_ = std::clamp(2 * length, radius_, longest_step);
  if (!(ratio > 0)) {
    ask_step();
    return;
  }
  move_to(wanted_[0], value);
  if (settled_ && dot(gradient_, gradient_) < 4 && std::abs(ratio - 1) < 0.1 &&
      predicted_ > 0.49 * dot(gradient_, gradient_)) {
    wanted_.clear();
  } else if (ratio > 1.15 && predicted_ > 1) {
    // On an exponential slope Newton's step gains only a factor of e.
    ask_longer_step();
  } else {
    ask_differences();
  }
}

void Climb::ask_longer_step() {
  stage_ = Stage::longer_step;
  wanted_ = {combine(normal_.mean, 1, step_)};
  if (!(distance_in_z(wanted_[0]) <= longest_step / 2)) ask_differences();
}

void Climb::move_to(Vector point, double value) {
  // Nearer an edge the Gaussian must narrow at once, or the differences would cross the edge.
  Vector added =
      combine(space_->stretch(point).curvature, -1, space_->stretch(normal_.mean).curvature);
  for (double& entry : added) entry = std::max(entry, 0.0);
  if (std::ranges::max(added) > 0) {
    SymmetricEigen eigen = symmetric_eigen(in_frame(normal_.root, added));
    if (eigen.values.back() > 1) {
      for (double& entry : eigen.values) entry = 1 + std::abs(entry);
      normal_.root = product(inverse_root(std::move(eigen)), normal_.root);
    }
  }
  normal_.mean = std::move(point);
  log_likelihood_ = value;
}

}  // namespace eigenbayes::detail::integrator
