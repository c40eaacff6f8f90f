#pragma once

#include "closed_form.hpp"
#include "eigenbayes/eigenbayes.hpp"

namespace eigenbayes::detail {

/// A posterior that is a mixture of round Gaussians in the last coordinates, and the prior in the
/// others. The first ten, which chains always monitor, need not tell its modes apart.
struct Bumps {
  struct Bump {
    double weight;
    Vector centre;
    double sd;
  };

  const char* name;
  int dimension;
  std::vector<Bump> bumps;

  double potential(Values all, std::span<double> gradient) const {
    const std::size_t informed = bumps[0].centre.size();
    const Values u = all.last(informed);
    Vector logs;
    for (const auto& [weight, centre, sd] : bumps) {
      const Vector gap = combine(u, -1, centre);
      logs.push_back(std::log(weight) - static_cast<double>(informed) * std::log(sd) -
                     dot(gap, gap) / (2 * sd * sd));
    }
    const double largest = std::ranges::max(logs);
    double total = 0;
    for (double& share : logs) total += share = std::exp(share - largest);
    if (!gradient.empty()) {
      std::ranges::fill(gradient, 0.0);
      add_scaled(-1, u, gradient.last(informed));
      for (std::size_t k = 0; k < bumps.size(); ++k) {
        add_scaled(logs[k] / total / std::pow(bumps[k].sd, 2), combine(u, -1, bumps[k].centre),
                   gradient.last(informed));
      }
    }
    return -largest - std::log(total) - dot(u, u) / 2;
  }

  /// Its one quantity is the last coordinate. It refers to this object.
  Problem problem(bool with_gradient) const {
    Problem made{.prior = GaussianPrior::independent(Vector(dimension), Vector(dimension, 1.0)),
                 .potential = [this](Values u) { return potential(u, {}); },
                 .quantities = {{"last", [](Values u) { return u.back(); }}}};
    if (with_gradient) made.potential_with_gradient = std::bind_front(&Bumps::potential, this);
    return made;
  }

  /// Of the last coordinate.
  Moments moments() const {
    Moments exact{.kurtosis = 0};
    for (const Bump& bump : bumps) exact.mean += bump.weight * bump.centre.back();
    double variance = 0;
    for (const auto& [weight, centre, sd] : bumps) {
      const double gap = std::pow(centre.back() - exact.mean, 2);
      variance += weight * (gap + sd * sd);
      exact.kurtosis += weight * (gap * gap + 6 * gap * sd * sd + 3 * std::pow(sd, 4));
    }
    return {exact.mean, std::sqrt(variance), exact.kurtosis / (variance * variance)};
  }
};

inline void PrintTo(const Bumps& bumps, std::ostream* out) { *out << bumps.name; }

}  // namespace eigenbayes::detail
