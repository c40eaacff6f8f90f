#pragma once

#include "inference/hamiltonian.hpp"

namespace eigenbayes::detail {

/// The No-U-Turn sampler (Hoffman and Gelman 2014) with multinomial selection (Betancourt 2017).
class NoUTurn final : public Kernel {
 public:
  explicit NoUTurn(Target& target);

  Task<Transition> advance(Position& position, double step, Random& random) override;

 private:
  /// Part of a trajectory. `first` and `last` are its ends' momenta, in the order of integration.
  struct Subtree {
    explicit Subtree(int dimension)
        : momentum_sum(dimension), first(dimension), last(dimension), proposal(dimension, true) {}
    Vector momentum_sum;
    Vector first;
    Vector last;
    Position proposal;
    double log_weight = 0;
  };

  Task<bool> build_tree(PhasePoint& end, int depth, Subtree& tree, Random& random);
  static bool join(Subtree& tree, Subtree& next, double chance, Random& random);

  Target& target_;
  std::array<PhasePoint, 2> ends_;
  std::vector<Subtree> subtrees_;
  double signed_step_ = 0;
  double initial_energy_ = 0;
  Transition transition_;
};

}  // namespace eigenbayes::detail
