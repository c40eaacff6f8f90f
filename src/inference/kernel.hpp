#pragma once

#include <memory>

#include "core/random.hpp"
#include "eigenbayes/sampler_options.hpp"
#include "inference/target.hpp"
#include "inference/task.hpp"

namespace eigenbayes::detail {

/// What happened in one step.
struct Transition {
  double acceptance = 0;  ///< the probability, which adaptation steers
  bool moved = false;
  int solves = 1;
  int failed_solves = 0;
  bool divergent = false;
};

class Kernel;

/// A sampler's fixed properties.
struct SamplerTraits {
  const char* name;
  bool needs_gradient;
  /// Whether it starts from Laplace's Gaussian, and reshapes that in a short warm-up.
  bool is_hamiltonian;
  double first_step;
  double largest_step;
  double best_acceptance;
  int solves_per_step;  ///< roughly
  std::unique_ptr<Kernel> (*make_kernel)(Target& target);
};
/// In the order of the enumeration.
std::span<const SamplerTraits> all_samplers();
inline const SamplerTraits& traits_of(Sampler sampler) {
  return all_samplers()[static_cast<int>(sampler)];
}

/// A Markov transition that leaves exp(-Psi(w)) N(w; 0, I) invariant. It holds buffers but no
/// state, so one kernel serves any number of chains, one after the other. Chains that wait for each
/// other need one each.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual Task<Transition> advance(Position& position, double step, Random& random) = 0;
};

}  // namespace eigenbayes::detail
