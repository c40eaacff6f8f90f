#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "eigenbayes/sampler_options.hpp"
#include "inference/field_record.hpp"
#include "inference/kernel.hpp"
#include "inference/potential.hpp"

namespace eigenbayes::detail {

inline bool is_hamiltonian(Sampler method) { return traits_of(method).is_hamiltonian; }
inline Reference default_reference(Sampler method) {
  return is_hamiltonian(method) ? Reference::laplace : Reference::prior;
}

/// A trajectory goes as far as many pCN steps, and steps on the prior are the shortest of all.
inline std::int64_t default_warmup(Sampler method, Reference reference) {
  return is_hamiltonian(method) ? 250 : reference == Reference::laplace ? 1000 : 10'000;
}
/// Four for R-hat to compare, and none of the groups idle.
constexpr int default_chains(int groups) { return std::max(4, groups); }

/// The lengths of warm-up that chains may choose between.
enum class Warmup { planned, brief, extended };

/// SamplerOptions with every choice made.
struct ChainPlan {
  /// `snapshots` is how many draws of the fields' first entries are wanted in all. `wide_draw` is
  /// as in InferenceOptions.
  ChainPlan(const SamplerOptions& given, const Potential& potential, int groups,
            std::uint64_t random_seed, int snapshots, int wide_draw = 0);

  SamplerOptions options;
  Sampler method;
  Reference reference;
  int chains;
  std::int64_t warmup;
  std::int64_t max_steps;
  std::uint64_t seed;
  int snapshot_draws;
  int snapshots_per_chain;
  std::int64_t most_draws;  ///< that a chain keeps if no thinning is given
  Averaging averaging;

  /// The steps at which warm-up pools what the chains have learnt, the last being its end. The
  /// Hamiltonian samplers reshape their reference after each window but the first and the last.
  std::vector<std::int64_t> warmup_windows(Warmup length) const;
  /// Whether the chains may choose other windows than the planned ones.
  bool may_choose_warmup() const;
  std::int64_t first_check() const;
  /// The evaluations that a search for modes may take while it has seen only one.
  double search_budget() const;
};

}  // namespace eigenbayes::detail
