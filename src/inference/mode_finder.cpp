#include "inference/mode_finder.hpp"

#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

struct Step {
  Vector change;
  double gain = 0;  ///< the decrease that the quadratic model promises
  bool at_edge = false;
};

/// CG on (I + H) change = -slope, until it leaves the region or gains little more. Residuals are
/// kept orthogonal, since the spectrum spans many decades.
Step newton_step(Potential& potential, const Vector& z, const Vector& slope, double radius,
                 double accuracy) {
  const auto size = static_cast<int>(z.size());
  const int most = std::min(size, static_cast<int>(std::min(1000.0, 5e7 / size)) + 20);
  Step step{Vector(size)};
  Vector residual(size);
  add_scaled(-1, slope, residual);
  Vector direction = residual;
  Vector image(size);
  Vector earlier;
  double squared = dot(residual, residual);
  // As I + H >= I, what is left to gain is at most half the squared residual.
  for (int k = 0; k < most && squared > std::max(accuracy * step.gain, 1e-20); ++k) {
    for (const double value : residual) earlier.push_back(value / std::sqrt(squared));
    potential.apply_hessian(z, direction, image);
    add_scaled(1, direction, image);
    const double curvature = dot(direction, image);
    const double along = dot(step.change, direction) / dot(direction, direction);
    const double to_edge =
        -along + std::sqrt(along * along + (radius * radius - dot(step.change, step.change)) /
                                               dot(direction, direction));
    step.at_edge = !(curvature > 0 && squared / curvature < to_edge);
    const double length = step.at_edge ? to_edge : squared / curvature;
    add_scaled(length, direction, step.change);
    step.gain += length * (squared - length * curvature / 2);
    if (step.at_edge) break;
    add_scaled(-length, image, residual);
    const ConstView basis{earlier.data(), k + 1, size, size};
    multiply(basis, Op::transposed, product(basis, residual), residual, -1, 1);
    const double ratio = dot(residual, residual) / squared;
    squared *= ratio;
    for (int i = 0; i < size; ++i) direction[i] = residual[i] + ratio * direction[i];
  }
  return step;
}

}  // namespace

PosteriorMode find_mode(Potential& potential, Vector start, double tolerance, Log& log) {
  PosteriorMode mode{std::move(start), 0, Vector(potential.dimension())};
  const auto settle = [&] { mode.potential = potential.evaluate(mode.z, mode.gradient); };
  settle();
  if (!std::isfinite(mode.potential + dot(mode.gradient, mode.gradient))) {
    fail(
        "the model fails at the prior's mean, where the search for the posterior's mode begins. "
        "Check the prior's mean and link.");
  }
  double radius = potential.is_quadratic() ? 1e100 : 1;
  double accuracy = potential.is_quadratic() ? 1e-12 : 30;
  for (int iteration = 1; iteration <= 300 && !mode.converged && radius > 1e-12; ++iteration) {
    const double objective = mode.potential + dot(mode.z, mode.z) / 2;
    log.progress(fmt::format("mode: iteration {}, objective {:.8g}", iteration, objective));
    log.stopping_point();
    Vector slope = mode.gradient;
    add_scaled(1, mode.z, slope);
    const Step step = newton_step(potential, mode.z, slope, radius, accuracy);
    const double negligible = tolerance * tolerance / 2 + 1e-14 * std::abs(objective);
    mode.converged = !step.at_edge && step.gain * (1 + accuracy) <= negligible;

    Vector trial = mode.z;
    add_scaled(1, step.change, trial);
    const double achieved =
        (objective - potential.evaluate(trial, {}) - dot(trial, trial) / 2) / step.gain;
    if (!(achieved > 0.25)) radius = std::sqrt(dot(step.change, step.change)) / 3;
    if (achieved > 0.7 && step.at_edge) radius *= 2.5;
    if (!step.at_edge) accuracy = std::min(accuracy, std::max(accuracy / 4, 0.1));
    if (achieved > 1e-3) mode.z = std::move(trial);
    // Rounding in Phi can hide the last gains.
    mode.converged = mode.converged || (!(achieved > 1e-3) && step.gain < 1e-3 * negligible);
    settle();
  }
  return mode;
}

}  // namespace eigenbayes::detail
