#include "inference/mode_moves.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// This share of the responsibility is spread evenly. Where a mode reaches into the domain of
/// another's Gaussian, a chain can then follow it.
constexpr double even_responsibility = 0.05;
/// This share of the jumps is aimed evenly, in case Laplace's weights are wrong.
constexpr double even_aim = 0.5;

/// z in the chart of `mode`, by copy, since a target's buffer serves many calls.
Vector coordinates(Atlas& atlas, const Position& position, int mode) {
  const std::span<const double> z = atlas.target(mode).whitened(position.w);
  return {z.begin(), z.end()};
}

Vector responsibilities(Atlas& atlas, const Vector& z, int mode) {
  Vector shares;
  for (int k = 0; k < atlas.size(); ++k) {
    const Vector w = atlas.gaussian(k).standardised(atlas.carry(z, mode, k));
    const double log_density = -dot(w, w) / 2 - atlas.gaussian(k).log_determinant();
    shares.push_back(
        std::fmax(std::log(atlas.weight(k)) + log_density, std::numeric_limits<double>::lowest()));
  }
  const double largest = std::ranges::max(shares);
  double total = 0;
  for (double& share : shares) total += share = std::exp(share - largest);
  for (double& share : shares)
    share = (1 - even_responsibility) * share / total + even_responsibility / atlas.size();
  return shares;
}

/// Moves a position to z in a mode's target. False if the model fails there.
Target::Evaluation move_to(Atlas& atlas, const Vector& z, int mode, Position& position) {
  position.w = atlas.target(mode).standardised(z);
  return atlas.target(mode).evaluated(position);
}

/// The joint density, as a density of the coordinates that make the label's Gaussian standard.
double log_density(Atlas& atlas, const Place& place, const Vector& z) {
  return -place.position.potential - dot(z, z) / 2 + atlas.gaussian(place.mode).log_determinant() +
         std::log(place.responsibilities[place.mode]);
}

}  // namespace

Task<Transition> relabel(Atlas& atlas, Place& place, Random& random) {
  const Vector z = coordinates(atlas, place.position, place.mode);
  place.responsibilities = responsibilities(atlas, z, place.mode);
  const int next = random.choose(place.responsibilities);
  if (next == place.mode) co_return Transition{.solves = 0};
  const Vector carried = atlas.carry(z, place.mode, next);
  Position same = place.position;
  const bool works = co_await move_to(atlas, carried, next, same);
  if (!works) co_return Transition{.failed_solves = 1};
  place.position = std::move(same);
  place.mode = next;
  co_return Transition{};
}

bool confirm(Atlas& atlas, Place& place, const Position& before, Random& random) {
  Vector after =
      responsibilities(atlas, coordinates(atlas, place.position, place.mode), place.mode);
  if (random.uniform() * place.responsibilities[place.mode] > after[place.mode]) {
    place.position = before;
    return false;
  }
  place.responsibilities = std::move(after);
  return true;
}

// The map between the standard coordinates is w or -w: its own inverse, with a unit Jacobian. The
// first suits modes that are alike, and the second those that mirror each other. A jump may be
// aimed at the present mode and do nothing, or two equal modes would alternate strictly.
Task<Transition> jump(Atlas& atlas, Place& place, bool levels, Random& random) {
  Vector aims;
  for (int k = 0; k < atlas.size(); ++k)
    aims.push_back((1 - even_aim) * atlas.weight(k) + even_aim / atlas.size());
  const int from = place.mode;
  const int to = random.choose(aims);
  if (to == from) co_return Transition{.solves = 0};

  const Vector z = coordinates(atlas, place.position, from);
  Vector w = atlas.gaussian(from).standardised(z);
  if (random.uniform() < 0.5) std::ranges::transform(w, w.begin(), std::negate());
  const std::span<const double> image = atlas.gaussian(to).whitened(w);
  const Vector landing(image.begin(), image.end());
  Position position = place.position;
  const bool works = co_await move_to(atlas, landing, to, position);
  if (!works) co_return Transition{.failed_solves = 1};

  Place proposal{std::move(position), to, responsibilities(atlas, landing, to)};
  const double log_ratio = log_density(atlas, proposal, landing) - log_density(atlas, place, z) +
                           std::log(aims[from] / aims[to]) +
                           (levels ? std::log(atlas.weight(from) / atlas.weight(to)) : 0);
  const double acceptance = std::exp(std::min(log_ratio, 0.0));
  const bool moved = random.uniform() < acceptance;
  if (moved) place = std::move(proposal);
  co_return Transition{acceptance, moved};
}

}  // namespace eigenbayes::detail
