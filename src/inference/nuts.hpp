#pragma once

#include "inference/hamiltonian.hpp"

namespace eigenbayes::detail {

/// The No-U-Turn sampler (Hoffman and Gelman 2014) with multinomial selection (Betancourt 2017).
class NoUTurn final : public Kernel {
 public:
  explicit NoUTurn(Target& target);

  Transition advance(Position& position, double step, Random& random) override;

 private:
  /// A stretch of trajectory, with `first` and `last` in the order of integration.
  struct Stretch {
    explicit Stretch(int dimension)
        : sum(dimension), first(dimension), last(dimension), chosen(dimension, true) {}
    Vector sum;  ///< of the momenta
    Vector first;
    Vector last;
    Position chosen;
    double log_weight = 0;
  };

  bool leapfrog(Phase& end, Stretch& stretch);
  bool extend(Phase& end, int depth, Stretch& stretch, Random& random);
  static bool join(Stretch& stretch, Stretch& next, double chance, Random& random);

  Target& target_;
  std::array<Phase, 2> ends_;
  std::vector<Stretch> stretches_;
  double signed_step_ = 0;
  double initial_energy_ = 0;
  Transition tally_;
};

}  // namespace eigenbayes::detail
