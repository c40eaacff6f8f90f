#include "inference/nuts.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// As in Stan: at most 1023 steps a trajectory.
constexpr int max_tree_depth = 10;

double log_sum_exp(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// Whether the momenta at both ends still point along the displacement, which is a + b.
bool no_u_turn(const Vector& a, const Vector& b, const Vector& one_end, const Vector& other_end) {
  return dot(a, one_end) + dot(b, one_end) > 0 && dot(a, other_end) + dot(b, other_end) > 0;
}

}  // namespace

NoUTurn::NoUTurn(Target& target)
    : target_(target),
      ends_{PhasePoint(target.dimension()), PhasePoint(target.dimension())},
      subtrees_(max_tree_depth + 2, Subtree(target.dimension())) {}

/// Appends `next`, whose proposal is taken with this chance. False if the whole turns back, or
/// either part does when it is lengthened by one step into the other.
bool NoUTurn::join(Subtree& tree, Subtree& next, double chance, Random& random) {
  if (random.uniform() < chance) std::swap(tree.proposal, next.proposal);
  tree.log_weight = log_sum_exp(tree.log_weight, next.log_weight);
  const bool persists = no_u_turn(tree.momentum_sum, next.momentum_sum, tree.first, next.last) &&
                        no_u_turn(tree.momentum_sum, next.first, tree.first, next.first) &&
                        no_u_turn(next.momentum_sum, tree.last, tree.last, next.last);
  add_scaled(1, next.momentum_sum, tree.momentum_sum);
  std::swap(tree.last, next.last);
  return persists;
}

/// Integrates 2^depth steps on from `end`. False if they diverge or turn back.
Task<bool> NoUTurn::build_tree(PhasePoint& end, int depth, Subtree& tree, Random& random) {
  if (depth == 0) {
    tree.log_weight = co_await end.leapfrog(target_, signed_step_, initial_energy_, transition_);
    if (transition_.divergent) co_return false;
    transition_.acceptance += std::exp(std::min(tree.log_weight, 0.0));
    tree.momentum_sum = tree.first = tree.last = end.momentum;
    tree.proposal = end.position;
    co_return true;
  }
  Subtree& next = subtrees_[depth - 1];
  bool persists = co_await build_tree(end, depth - 1, tree, random);
  if (persists) persists = co_await build_tree(end, depth - 1, next, random);
  const double chance = 1 / (1 + std::exp(tree.log_weight - next.log_weight));
  co_return persists ? join(tree, next, chance, random) : false;
}

Task<Transition> NoUTurn::advance(Position& position, double step, Random& random) {
  ends_[0].position = position;
  random.fill_normal(ends_[0].momentum);
  ends_[1] = ends_[0];
  initial_energy_ = ends_[0].energy();
  transition_ = {.solves = 0};
  Subtree& whole = subtrees_[max_tree_depth];
  Subtree& added = subtrees_[max_tree_depth + 1];
  whole.momentum_sum = whole.first = whole.last = ends_[0].momentum;
  whole.proposal = position;
  whole.log_weight = 0;

  for (int depth = 0, side = 1; depth < max_tree_depth; ++depth) {
    const int wanted = random.uniform() < 0.5 ? 0 : 1;
    if (std::exchange(side, wanted) != wanted) std::swap(whole.first, whole.last);
    signed_step_ = side == 0 ? -step : step;
    // Biased progressive sampling: the newer half is favoured, which moves the chain further.
    const bool persists = co_await build_tree(ends_[side], depth, added, random);
    if (!persists || !join(whole, added, std::exp(added.log_weight - whole.log_weight), random)) {
      break;
    }
  }
  transition_.moved = whole.proposal.w != position.w;
  std::swap(position, whole.proposal);
  transition_.acceptance /= transition_.solves;
  co_return transition_;
}

}  // namespace eigenbayes::detail
