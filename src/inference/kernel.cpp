#include "inference/kernel.hpp"

#include <array>
#include <cmath>

#include "inference/nuts.hpp"

namespace eigenbayes::detail {
namespace {

/// pCN and its Langevin form, pCNL (Cotter, Roberts, Stuart and White 2013). Both propose
///   (2 + delta) v = (2 - delta) w - 2 delta g(w) + sqrt(8 delta) xi,
/// where g is the gradient of Psi for pCNL, and zero for pCN. The proposal keeps N(0, I) when
/// Psi = 0, so the acceptance rate does not fall as the dimension grows.
class CrankNicolson final : public Kernel {
 public:
  CrankNicolson(Target& target, bool langevin)
      : target_(target), proposal_(target.dimension(), langevin) {}

  Transition advance(Position& position, double step, Random& random) override {
    const double contraction = (2 - step) / (2 + step);
    const double noise_sd = std::sqrt(8 * step) / (2 + step);
    Vector& v = proposal_.w;
    random.fill_normal(v);
    for (std::size_t i = 0; i < v.size(); ++i) v[i] = contraction * position.w[i] + noise_sd * v[i];
    add_scaled(-2 * step / (2 + step), position.gradient, v);
    if (!target_.evaluate(proposal_)) return {.failed_solves = 1};

    const double log_ratio =
        exponent(position, proposal_, step) - exponent(proposal_, position, step);
    const double acceptance = log_ratio >= 0 ? 1 : log_ratio < 0 ? std::exp(log_ratio) : 0;
    const bool moved = random.uniform() < acceptance;
    if (moved) std::swap(position, proposal_);
    return {acceptance, moved};
  }

 private:
  /// Minus the log density of being at `from` and proposing `to`, less the symmetric terms.
  static double exponent(const Position& from, const Position& to, double step) {
    if (from.gradient.empty()) return from.value;
    const Vector& g = from.gradient;
    return from.value +
           ((step + 2) * dot(to.w, g) + (step - 2) * dot(from.w, g) + step * dot(g, g)) / 4;
  }

  Target& target_;
  Position proposal_;
};

template <class Made, auto... Options>
std::unique_ptr<Kernel> make(Target& target) {
  return std::make_unique<Made>(target, Options...);
}

}  // namespace

// The acceptance rates are the optimal ones in high dimensions (Roberts and Rosenthal 2001), and
// for the Hamiltonian samplers Stan's. At their largest step a quarter turn takes about three.
// At a step of 2, pCN proposes independent draws.
std::span<const SamplerTraits> all_samplers() {
  static constexpr std::array<SamplerTraits, 4> all{{
      {"pcn", false, false, 0.01, 2, 0.25, 1, make<CrankNicolson, false>},
      {"mala", true, false, 0.01, 2, 0.57, 1, make<CrankNicolson, true>},
      {"nuts", true, true, 0.2, 0.6, 0.8, 30, make<NoUTurn>},
      {"hmc", true, true, 0.2, 0.6, 0.8, 30, make<Hamiltonian>},
  }};
  return all;
}

}  // namespace eigenbayes::detail
