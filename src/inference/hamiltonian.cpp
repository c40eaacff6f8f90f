#include "inference/hamiltonian.hpp"

#include <cmath>

namespace eigenbayes::detail {

Task<double> PhasePoint::leapfrog(Target& target, double step, double initial_energy,
                                  Transition& tally) {
  constexpr double divergent_energy_error = 1000;  // as in Stan
  // p -= step / 2 grad Psi; (w, p) turns through the angle `step`; p -= step / 2 grad Psi.
  const double cosine = std::cos(step);
  const double sine = std::sin(step);
  for (std::size_t i = 0; i < momentum.size(); ++i) {
    const double kicked = momentum[i] - step / 2 * position.gradient[i];
    momentum[i] = cosine * kicked - sine * position.w[i];
    position.w[i] = cosine * position.w[i] + sine * kicked;
  }
  ++tally.solves;
  const bool works = co_await target.evaluated(position);
  tally.failed_solves += works ? 0 : 1;
  add_scaled(-step / 2, position.gradient, momentum);
  const double log_ratio = initial_energy - energy();
  tally.divergent = !(log_ratio > -divergent_energy_error);
  co_return log_ratio;
}

// On the reference Gaussian a quarter turn gives an independent draw. The reference is adapted to
// lie midway between the posterior's stiffest and widest parts, so a step that had to be small
// means that the wide parts need a longer trajectory, in proportion.
Task<Transition> Hamiltonian::advance(Position& position, double step, Random& random) {
  constexpr double shortest_duration = 1.6;  // a quarter turn
  // Longer ones gained nothing on conductivities, and meet more places at which they diverge.
  constexpr double longest_duration = 2.5;
  // This bounds the cost of a trajectory while the step is tiny.
  constexpr double most_leapfrog_steps = 300;
  const double duration =
      std::clamp(1 / step, shortest_duration, longest_duration) * (0.5 + random.uniform());
  // A varying step breaks resonances, and sometimes gets through a stiff place.
  constexpr double least_jitter = 0.7;
  constexpr double jitter_range = 0.5;
  const double jittered = step * (least_jitter + jitter_range * random.uniform());
  const auto leapfrog_steps =
      static_cast<int>(std::clamp(std::round(duration / jittered), 1.0, most_leapfrog_steps));
  phase_.position = position;
  random.fill_normal(phase_.momentum);
  const double initial_energy = phase_.energy();
  Transition tally{.solves = 0};
  double log_ratio = 0;
  for (int k = 0; k < leapfrog_steps && !tally.divergent; ++k)
    log_ratio = co_await phase_.leapfrog(target_, jittered, initial_energy, tally);
  if (tally.divergent) co_return tally;
  tally.acceptance = std::exp(std::min(log_ratio, 0.0));
  tally.moved = random.uniform() < tally.acceptance;
  if (tally.moved) std::swap(position, phase_.position);
  co_return tally;
}

}  // namespace eigenbayes::detail
