#pragma once

#include "inference/kernel.hpp"

namespace eigenbayes::detail {

/// A position with its momentum, under the energy Psi(w) + (|w|^2 + |momentum|^2) / 2.
struct PhasePoint {
  explicit PhasePoint(int dimension) : position(dimension, true), momentum(dimension) {}

  double energy() const {
    return position.value + (dot(position.w, position.w) + dot(momentum, momentum)) / 2;
  }

  /// Takes one step, counts it in `tally`, and returns the energy lost since the trajectory began.
  /// It follows the reference Gaussian's motion exactly, a rotation, and is kicked only by the
  /// gradient of Psi. Directions that the data leave alone add no energy error, so the step does
  /// not shrink as the mesh is refined.
  Task<double> leapfrog(Target& target, double step, double initial_energy, Transition& tally);

  Position position;
  Vector momentum;
};

/// Hamiltonian Monte Carlo with trajectories of random length, of which it keeps the far end. That
/// moves about twice as far for each gradient as NUTS, which picks a point along the way.
class Hamiltonian final : public Kernel {
 public:
  explicit Hamiltonian(Target& target) : target_(target), phase_(target.dimension()) {}

  Task<Transition> advance(Position& position, double step, Random& random) override;

 private:
  Target& target_;
  PhasePoint phase_;
};

}  // namespace eigenbayes::detail
