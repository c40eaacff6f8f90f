#include "inference/kernel.hpp"

#include <array>
#include <cmath>

#include "inference/nuts.hpp"

namespace eigenbayes::detail {
namespace {

/// Turns noise into pCN's proposal from w.
void mix(const Vector& w, double step, Vector& noise) {
  const double contraction = (2 - step) / (2 + step);
  const double noise_sd = std::sqrt(8 * step) / (2 + step);
  for (std::size_t i = 0; i < w.size(); ++i) noise[i] = contraction * w[i] + noise_sd * noise[i];
}

/// Metropolis's test.
Transition decide(double log_ratio, Position& position, Position& proposal, Random& random) {
  const double acceptance = log_ratio >= 0 ? 1 : log_ratio < 0 ? std::exp(log_ratio) : 0;
  const bool moved = random.uniform() < acceptance;
  if (moved) std::swap(position, proposal);
  return {acceptance, moved};
}

/// pCN and its Langevin form, pCNL (Cotter, Roberts, Stuart and White 2013). Both propose
///   (2 + delta) v = (2 - delta) w - 2 delta g(w) + sqrt(8 delta) xi,
/// where g is the gradient of Psi for pCNL, and zero for pCN. The proposal keeps N(0, I) when
/// Psi = 0, so the acceptance rate does not fall as the dimension grows.
class CrankNicolson final : public Kernel {
 public:
  CrankNicolson(Target& target, bool langevin)
      : target_(target), proposal_(target.dimension(), langevin) {}

  Task<Transition> advance(Position& position, double step, Random& random) override {
    Vector& v = proposal_.w;
    random.fill_normal(v);
    mix(position.w, step, v);
    add_scaled(-2 * step / (2 + step), position.gradient, v);
    const bool works = co_await target_.evaluated(proposal_);
    if (!works) co_return Transition{.failed_solves = 1};

    const double log_ratio =
        exponent(position, proposal_, step) - exponent(proposal_, position, step);
    co_return decide(log_ratio, position, proposal_, random);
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

/// pCN about a reference that has Student's tails within its subspace (t-pCN). Without a gradient
/// nothing pulls a chain back from where the posterior is heavier than Laplace's Gaussian, and it
/// would stay there for long. The t distribution is a Gaussian whose variance has an inverse gamma
/// distribution. That variance is drawn given w, and pCN keeps the Gaussian.
class StudentCrankNicolson final : public Kernel {
 public:
  explicit StudentCrankNicolson(Target& target)
      : target_(target),
        proposal_(target.dimension()),
        inside_(target.reference().rank()),
        // With as many as there are directions, a Gaussian posterior fits equally well in any
        // number.
        degrees_(std::max(least_degrees, target.reference().rank())),
        normals_(degrees_ + inside_.size()) {}

  Task<Transition> advance(Position& position, double step, Random& random) override {
    const double square = square_inside(position);
    random.fill_normal(normals_);
    const double spread = std::sqrt((degrees_ + square) / dot(normals_, normals_));
    Vector& v = proposal_.w;
    random.fill_normal(v);
    target_.restrict(v, inside_);
    for (double& value : inside_) value *= spread - 1;
    target_.add_extended(inside_, v);
    mix(position.w, step, v);
    const bool works = co_await target_.evaluated(proposal_);
    if (!works) co_return Transition{.failed_solves = 1};
    const double log_ratio =
        departure(position, square) - departure(proposal_, square_inside(proposal_));
    co_return decide(log_ratio, position, proposal_, random);
  }

 private:
  static constexpr int least_degrees = 5;

  double square_inside(const Position& at) {
    target_.restrict(at.w, inside_);
    return dot(inside_, inside_);
  }
  /// Minus the log of the posterior's density over this reference's.
  double departure(const Position& at, double square) const {
    return at.value +
           (square - static_cast<double>(normals_.size()) * std::log1p(square / degrees_)) / 2;
  }

  Target& target_;
  Position proposal_;
  Vector inside_;
  int degrees_;
  Vector normals_;
};

std::unique_ptr<Kernel> make_pcn(Target& target) {
  if (target.has_gradient() || target.reference().rank() == 0)
    return std::make_unique<CrankNicolson>(target, false);
  return std::make_unique<StudentCrankNicolson>(target);
}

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
      {"pcn", false, false, 0.01, 2, 0.25, 1, make_pcn},
      {"mala", true, false, 0.01, 2, 0.57, 1, make<CrankNicolson, true>},
      {"nuts", true, true, 0.2, 0.6, 0.8, 30, make<NoUTurn>},
      {"hmc", true, true, 0.2, 0.6, 0.8, 30, make<Hamiltonian>},
  }};
  return all;
}

}  // namespace eigenbayes::detail
