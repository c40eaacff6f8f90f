#include "inference/nuts.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

constexpr int deepest = 10;

double log_sum(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// Whether the momenta at both ends still point along the displacement, which is a + b.
bool advancing(const Vector& a, const Vector& b, const Vector& one_end, const Vector& other_end) {
  return dot(a, one_end) + dot(b, one_end) > 0 && dot(a, other_end) + dot(b, other_end) > 0;
}

}  // namespace

NoUTurn::NoUTurn(Target& target)
    : target_(target),
      ends_{Phase(target.dimension()), Phase(target.dimension())},
      stretches_(deepest + 2, Stretch(target.dimension())) {}

bool NoUTurn::leapfrog(Phase& end, Stretch& stretch) {
  stretch.log_weight = end.leap(target_, signed_step_, initial_energy_, tally_);
  if (tally_.divergent) return false;
  tally_.acceptance += std::exp(std::min(stretch.log_weight, 0.0));
  stretch.sum = stretch.first = stretch.last = end.momentum;
  stretch.chosen = end.position;
  return true;
}

/// Appends `next`, whose choice is taken with this chance. False if the whole turns back, or
/// either part does when it is lengthened by one step into the other.
bool NoUTurn::join(Stretch& stretch, Stretch& next, double chance, Random& random) {
  if (random.uniform() < chance) std::swap(stretch.chosen, next.chosen);
  stretch.log_weight = log_sum(stretch.log_weight, next.log_weight);
  const bool straight = advancing(stretch.sum, next.sum, stretch.first, next.last) &&
                        advancing(stretch.sum, next.first, stretch.first, next.first) &&
                        advancing(next.sum, stretch.last, stretch.last, next.last);
  add_scaled(1, next.sum, stretch.sum);
  std::swap(stretch.last, next.last);
  return straight;
}

/// Integrates 2^depth steps on from `end`. False if they diverge or turn back.
bool NoUTurn::extend(Phase& end, int depth, Stretch& stretch, Random& random) {
  if (depth == 0) return leapfrog(end, stretch);
  Stretch& next = stretches_[depth - 1];
  return extend(end, depth - 1, stretch, random) && extend(end, depth - 1, next, random) &&
         join(stretch, next, 1 / (1 + std::exp(stretch.log_weight - next.log_weight)), random);
}

Transition NoUTurn::advance(Position& position, double step, Random& random) {
  ends_[0].position = position;
  random.fill_normal(ends_[0].momentum);
  ends_[1] = ends_[0];
  initial_energy_ = ends_[0].energy();
  tally_ = {.solves = 0};
  Stretch& whole = stretches_[deepest];
  Stretch& added = stretches_[deepest + 1];
  whole.sum = whole.first = whole.last = ends_[0].momentum;
  whole.chosen = position;
  whole.log_weight = 0;

  for (int depth = 0, side = 1; depth < deepest; ++depth) {
    const int wanted = random.uniform() < 0.5 ? 0 : 1;
    if (std::exchange(side, wanted) != wanted) std::swap(whole.first, whole.last);
    signed_step_ = side == 0 ? -step : step;
    // The newer half is favoured, which moves the chain further.
    if (!extend(ends_[side], depth, added, random) ||
        !join(whole, added, std::exp(added.log_weight - whole.log_weight), random)) {
      break;
    }
  }
  tally_.moved = whole.chosen.w != position.w;
  std::swap(position, whole.chosen);
  tally_.acceptance /= tally_.solves;
  return tally_;
}

}  // namespace eigenbayes::detail
