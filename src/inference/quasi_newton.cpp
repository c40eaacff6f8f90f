#include "inference/quasi_newton.hpp"

#include <cmath>
#include <deque>

#include "inference/agreement.hpp"

namespace eigenbayes::detail {
namespace {

/// The pairs of steps and changes of the gradient that are remembered.
constexpr int memory = 20;
/// Gauss-Newton steps do better on what is left after this many gradients.
constexpr int most_evaluations = 200;
/// A predicted decrease of this size is a step of a twentieth of a standard deviation.
constexpr double least_decrease = 1e-3;
/// Armijo's condition, and the factor by which a step that fails it is cut.
constexpr double sufficient_share = 1e-4;
constexpr double backtracking = 4;
/// The factor by which steps lengthen while the objective curves downwards.
constexpr double expansion = 3;

struct Iterate {
  Vector z;
  Vector gradient;
  double objective;
};

Iterate evaluate(Potential& potential, Vector z, const Comm& team) {
  Iterate at{std::move(z), Vector(potential.dimension()), 0};
  at.objective = potential.evaluate(at.z, at.gradient) + dot(at.z, at.z) / 2;
  add_scaled(1, at.z, at.gradient);
  if (!std::isfinite(at.objective + dot(at.gradient, at.gradient))) at.objective = INFINITY;
  team.broadcast(at.objective);
  return at;
}

class InverseHessian {
 public:
  InverseHessian(const Laplace& guide, const Comm& team) : guide_(guide), team_(team) {}

  Vector times(Vector v) const {
    Vector shares;
    for (const Pair& pair : pairs_) {
      shares.push_back(dot(pair.step, v) / pair.curvature);
      add_scaled(-shares.back(), pair.change, v);
    }
    v = guide_.covariance_times(std::move(v));
    for (double& value : v) value *= scale_;
    for (auto k = std::ssize(pairs_) - 1; k >= 0; --k) {
      const Pair& pair = pairs_[k];
      add_scaled(shares[k] - dot(pair.change, v) / pair.curvature, pair.step, v);
    }
    return v;
  }

  void update(const Iterate& from, const Iterate& to) {
    Pair pair{combine(to.z, -1, from.z), combine(to.gradient, -1, from.gradient), 0};
    pair.curvature = agreed(team_, dot(pair.step, pair.change));
    if (!(pair.curvature > 0)) {
      scale_ *= expansion;
      pairs_.clear();
      return;
    }
    scale_ = pair.curvature / dot(pair.change, guide_.covariance_times(pair.change));
    pairs_.push_front(std::move(pair));
    if (pairs_.size() > memory) pairs_.pop_back();
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double curvature;
  };

  const Laplace& guide_;
  const Comm& team_;
  std::deque<Pair> pairs_;  ///< the newest first
  double scale_ = 1;
};

}  // namespace

std::optional<Vector> quasi_newton_descent(Potential& potential, Vector start, const Laplace& guide,
                                           const Comm& team, const Abandon& abandon) {
  Iterate now = evaluate(potential, std::move(start), team);
  if (!std::isfinite(now.objective)) return std::nullopt;
  InverseHessian inverse_hessian(guide, team);
  // A long first step would leap over the very basins that are sought.
  double longest = std::max(1.0, std::sqrt(dot(now.z, now.z)) / 2) / 2;
  for (int evaluations = 1; evaluations < most_evaluations;) {
    const Vector uphill = agreed(team, inverse_hessian.times(now.gradient));
    const double slope = agreed(team, dot(uphill, now.gradient));
    if (!(slope > 2 * least_decrease)) break;
    const double length = std::sqrt(dot(uphill, uphill));
    double share = agreed(team, std::min(1.0, longest / length));
    Iterate next = now;
    for (; evaluations < most_evaluations; share /= backtracking) {
      next = evaluate(potential, combine(now.z, -share, uphill), team);
      ++evaluations;
      if (next.objective <= now.objective - sufficient_share * share * slope) break;
    }
    if (!(next.objective < now.objective)) break;
    longest = std::max(longest / 2, 2 * share * length);
    inverse_hessian.update(now, next);
    now = std::move(next);
    if (abandon(now.z, now.objective)) break;
  }
  return std::move(now.z);
}

}  // namespace eigenbayes::detail
