#include "inference/hamiltonian.hpp"

#include <cmath>

namespace eigenbayes::detail {

double Phase::leap(Target& target, double step, double initial_energy, Transition& tally) {
  constexpr double divergent_energy_error = 1000;
  const double cosine = std::cos(step);
  const double sine = std::sin(step);
  for (std::size_t i = 0; i < momentum.size(); ++i) {
    const double kicked = momentum[i] - step / 2 * position.gradient[i];
    momentum[i] = cosine * kicked - sine * position.w[i];
    position.w[i] = cosine * position.w[i] + sine * kicked;
  }
  ++tally.solves;
  tally.failed_solves += target.evaluate(position) ? 0 : 1;
  add_scaled(-step / 2, position.gradient, momentum);
  const double lost = initial_energy - energy();
  tally.divergent = !(lost > -divergent_energy_error);
  return lost;
}

// On the reference Gaussian a quarter turn gives an independent draw. The reference is adapted to
// lie midway between the posterior's stiffest and widest parts, so a step that had to be small
// means that the wide parts need a longer flight, in proportion.
Transition Hamiltonian::advance(Position& position, double step, Random& random) {
  constexpr double most_leaps = 300;
  const double duration = std::clamp(1 / step, 1.6, 5.0) * (0.5 + random.uniform());
  // A varying step breaks resonances, and sometimes gets through a stiff place.
  const double jittered = step * (0.7 + 0.5 * random.uniform());
  const auto leaps = static_cast<int>(std::clamp(std::round(duration / jittered), 1.0, most_leaps));
  phase_.position = position;
  random.fill_normal(phase_.momentum);
  const double initial_energy = phase_.energy();
  Transition tally{.solves = 0};
  double lost = 0;
  for (int k = 0; k < leaps && !tally.divergent; ++k)
    lost = phase_.leap(target_, jittered, initial_energy, tally);
  if (tally.divergent) return tally;
  tally.acceptance = std::exp(std::min(lost, 0.0));
  tally.moved = random.uniform() < tally.acceptance;
  if (tally.moved) std::swap(position, phase_.position);
  return tally;
}

}  // namespace eigenbayes::detail
