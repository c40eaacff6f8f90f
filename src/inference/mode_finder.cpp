#include "inference/mode_finder.hpp"

#include <cmath>

#include "core/error.hpp"
#include "inference/agreement.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

// The trust region follows the ratio of the actual to the predicted decrease (Nocedal and Wright,
// chapter 4). Its radius starts at one prior standard deviation, or at a share of the way to the
// prior's mean.
constexpr double first_share = 0.5;
constexpr double accept_above = 1e-3;
constexpr double shrink_below = 0.25;
constexpr double expand_above = 0.7;
constexpr double shrink_factor = 3;
constexpr double expand_factor = 2.5;
constexpr double least_radius = 1e-12;
constexpr int most_iterations = 300;

// CG stops at |residual|^2 <= forcing * decrease. Far from the mode a rough step will do, so the
// forcing term falls as steps land inside the region. A quadratic is solved in one step.
constexpr double first_forcing = 30;
constexpr double least_forcing = 0.1;
constexpr double forcing_reduction = 4;
constexpr double quadratic_forcing = 1e-12;
constexpr double unbounded_radius = 1e100;

// CG keeps all its residuals, hence these limits on their number and their entries (400 MB).
constexpr double most_residuals = 1000;
constexpr double most_residual_entries = 5e7;
constexpr int spare_residuals = 20;
constexpr double zero_squared_residual = 1e-20;
/// The relative rounding error of the objective.
constexpr double rounding = 1e-14;

struct Step {
  Vector change;
  double decrease = 0;  ///< as the quadratic model predicts it
  bool on_boundary = false;
};

/// CG on (I + H) change = -gradient, until it leaves the region or gains little more. Residuals are
/// kept orthogonal, since the spectrum spans many decades.
Step newton_step(Potential& potential, const Vector& z, const Vector& gradient, double radius,
                 double forcing, const Comm& team) {
  const auto size = static_cast<int>(z.size());
  const int most =
      std::min(size, static_cast<int>(std::min(most_residuals, most_residual_entries / size)) +
                         spare_residuals);
  Step step{Vector(size)};
  Vector residual(size);
  add_scaled(-1, gradient, residual);
  Vector direction = residual;
  Vector image(size);
  Vector residuals;
  double squared = dot(residual, residual);
  // As I + H >= I, what is left to gain is at most half the squared residual.
  for (int k = 0; k < most; ++k) {
    if (!agreed(team, squared > std::max(forcing * step.decrease, zero_squared_residual))) break;
    for (const double value : residual) residuals.push_back(value / std::sqrt(squared));
    potential.apply_hessian(z, direction, image);
    add_scaled(1, direction, image);
    const double curvature = dot(direction, image);
    // The positive root t of |change + t direction| = radius.
    const double along = dot(step.change, direction) / dot(direction, direction);
    const double to_boundary =
        -along + std::sqrt(along * along + (radius * radius - dot(step.change, step.change)) /
                                               dot(direction, direction));
    step.on_boundary = !agreed(team, curvature > 0 && squared / curvature < to_boundary);
    const double length = step.on_boundary ? to_boundary : squared / curvature;
    add_scaled(length, direction, step.change);
    step.decrease += length * (squared - length * curvature / 2);
    if (step.on_boundary) break;
    add_scaled(-length, image, residual);
    const ConstView basis{residuals.data(), k + 1, size, size};
    multiply(basis, Op::transposed, product(basis, residual), residual, -1, 1);
    const double beta = dot(residual, residual) / squared;
    squared *= beta;
    for (int i = 0; i < size; ++i) direction[i] = residual[i] + beta * direction[i];
  }
  team.broadcast_in_place(step.change);
  team.broadcast(step.decrease);
  return step;
}

}  // namespace

double PosteriorMode::objective() const { return potential + dot(z, z) / 2; }

PosteriorMode find_mode(Potential& potential, Vector start, double tolerance, Log& log,
                        const Comm& team, const Abandon& abandon) {
  PosteriorMode mode{agreed(team, std::move(start)), 0, Vector(potential.dimension())};
  const auto evaluate_at_iterate = [&] {
    mode.potential = agreed(team, potential.evaluate(mode.z, mode.gradient));
    team.broadcast_in_place(mode.gradient);
  };
  evaluate_at_iterate();
  if (!std::isfinite(mode.potential + dot(mode.gradient, mode.gradient))) {
    fail(
        "the model fails at the prior's mean, where the search for the posterior's mode begins. "
        "Check the prior's mean and link.");
  }
  double radius = potential.is_quadratic()
                      ? unbounded_radius
                      : agreed(team, std::max(1.0, first_share * std::sqrt(dot(mode.z, mode.z))));
  double forcing = potential.is_quadratic() ? quadratic_forcing : first_forcing;
  for (int iteration = 1; iteration <= most_iterations && !mode.converged && radius > least_radius;
       ++iteration) {
    const double objective = agreed(team, mode.objective());
    log.progress(fmt::format("mode: iteration {}, objective {:.8g}", iteration, objective));
    log.stopping_point();
    Vector gradient = mode.gradient;
    add_scaled(1, mode.z, gradient);
    const Step step = newton_step(potential, mode.z, gradient, radius, forcing, team);
    // At d posterior standard deviations from the mode, the objective is d^2 / 2 above its minimum.
    const double negligible = tolerance * tolerance / 2 + rounding * std::abs(objective);
    mode.converged = !step.on_boundary && step.decrease * (1 + forcing) <= negligible;

    Vector trial = mode.z;
    add_scaled(1, step.change, trial);
    // Most steps are accepted, and an adjoint costs less than evaluating again.
    if (!potential.has_gradient()) gradient.clear();
    const double at_trial = agreed(team, potential.evaluate(trial, gradient));
    const double gain = agreed(team, objective - at_trial - dot(trial, trial) / 2);
    const double ratio = gain / step.decrease;
    if (!(ratio > shrink_below))
      radius = agreed(team, std::sqrt(dot(step.change, step.change))) / shrink_factor;
    if (ratio > expand_above && step.on_boundary) radius *= expand_factor;
    if (!step.on_boundary)
      forcing = std::min(forcing, std::max(forcing / forcing_reduction, least_forcing));
    if (ratio > accept_above) {
      mode.z = std::move(trial);
      mode.potential = at_trial;
      if (potential.has_gradient()) {
        mode.gradient = agreed(team, std::move(gradient));
      } else {
        evaluate_at_iterate();
      }
      if (abandon && abandon(mode.z, objective - gain)) break;
      continue;
    }
    // Rounding in Phi can hide the last gains, so rejecting a negligible step ends the search too.
    constexpr double hidden_share = 1e-3;
    mode.converged = mode.converged || step.decrease < hidden_share * negligible;
    evaluate_at_iterate();
  }
  return mode;
}

}  // namespace eigenbayes::detail
