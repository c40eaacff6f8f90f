#include "inference/number_ambiguities.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/statistics.hpp"
#include "inference/number_sampler.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

using Kind = NumberAmbiguity::Kind;
using Names = std::vector<std::string>;

/// A number is tied to others if knowing them would cut its sd by this factor.
constexpr double tied = 5;
/// The prior limits a number that keeps this share of its sd.
constexpr double loose = 0.5;

Names names_of(const Space& space, std::span<const int> members) {
  Names names;
  for (const int j : members) names.push_back(space.number(j).name);
  return names;
}

std::string listed(std::span<const std::string> words) {
  if (words.size() == 1) return words[0];
  return fmt::format("{} and {}", fmt::join(words.first(words.size() - 1), ", "), words.back());
}

NumberAmbiguity combination(const Names& names, const std::string& fixed) {
  return {Kind::combination, names,
          fmt::format("The data cannot tell {} apart: they fix only {}.", listed(names),
                      fixed.empty() ? "a combination of them" : fixed)};
}

/// Such as "k / capacity, to 0.4%", for coefficients of the members' working coordinates. Empty
/// unless those are all logarithms.
std::string power_law(const Space& space, std::span<const int> members, const Matrix& covariance,
                      const Vector& coefficients) {
  Vector powers;
  for (std::size_t k = 0; k < members.size(); ++k) {
    if (space.log_scale(members[k]) == 0) return {};
    powers.push_back(coefficients[k] / space.log_scale(members[k]));
  }
  const auto relative_sd = [&](Vector exponents) {
    for (std::size_t k = 0; k < members.size(); ++k) exponents[k] *= space.log_scale(members[k]);
    return std::sqrt(dot(exponents, product(covariance, exponents)));
  };
  const double unit = powers[0];
  for (double& power : powers) power /= unit;
  Vector halves = powers;
  for (double& power : halves)
    power = std::copysign(std::max(std::round(2 * std::abs(power)), 1.0), power) / 2;
  if (relative_sd(halves) < 1.3 * relative_sd(powers)) powers = halves;

  std::string text;
  for (const bool above : {true, false}) {
    for (std::size_t k = 0; k < members.size(); ++k) {
      if ((powers[k] > 0) != above) continue;
      if (k > 0) text += above ? " * " : " / ";
      text += space.number(members[k]).name;
      if (std::abs(powers[k]) != 1) text += fmt::format("^{:.3g}", std::abs(powers[k]));
    }
  }
  const double percent = 100 * relative_sd(powers);
  const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(percent / 0.95))));
  return fmt::format("{}, to {:.{}f}%", text, percent, decimals);
}

/// Finds sets of up to four numbers with a linear tie in working coordinates, smallest first.
void add_straight_ridges(const Space& space, const Normal& normal, const Vector& z_sds,
                         std::vector<bool>& explained, std::vector<NumberAmbiguity>& found) {
  const Matrix all = gram(normal.root);
  std::vector<int> members;
  const auto test = [&] {
    const int size = static_cast<int>(members.size());
    Matrix covariance(size, size);
    for (int a = 0; a < size; ++a) {
      for (int b = 0; b < size; ++b) covariance(a, b) = all(members[a], members[b]);
    }
    const Matrix precision = inverse(covariance);
    int tightest = 0;
    Vector ties(size);
    for (int a = 0; a < size; ++a) {
      ties[a] = std::sqrt(covariance(a, a) * precision(a, a));
      if (ties[a] > ties[tightest]) tightest = a;
    }
    if (ties[tightest] < tied || std::ranges::min(ties) < 2) return;
    if (std::ranges::none_of(members, [&](int j) { return z_sds[j] > loose; })) return;
    // A set counts only if it is tied without the ties that are already told.
    if (std::ranges::count_if(members, [&](int j) { return explained[j]; }) > 1) return;
    for (const int j : members) explained[j] = true;
    found.push_back(
        combination(names_of(space, members),
                    power_law(space, members, covariance, to_vector(precision.row(tightest)))));
  };
  const std::function<void(int, int)> extend = [&](int first, int missing) {
    if (missing == 0) test();
    for (int j = first; missing > 0 && j < space.size(); ++j) {
      members.push_back(j);
      extend(j + 1, missing - 1);
      members.pop_back();
    }
  };
  for (int size = 2; size <= 4; ++size) extend(0, size);
}

/// Finds numbers that are tied within the pieces of the cloud, though not over the whole of it.
void add_bent_ridge(const Space& space, const Cloud& cloud, const Vector& z_sds,
                    std::vector<bool>& explained, std::vector<NumberAmbiguity>& found) {
  Vector ties(space.size());
  for (const auto& [weight, normal] : fit_pieces(cloud.points, cloud.weights)) {
    const Vector precisions = row_squares(inverse(normal.root));
    const Vector sds = normal.sds();
    for (int j = 0; j < space.size(); ++j) ties[j] += weight * sds[j] * std::sqrt(precisions[j]);
  }
  // Pieces are short, so they show only part of a tie. The rest is in how little of its own
  // Gaussian the cloud fills.
  const double unfilled = std::exp(divergence(cloud, fit_normal(cloud.points, cloud.weights)));
  std::vector<int> members;
  for (int j = 0; j < space.size(); ++j) {
    if (!explained[j] && ties[j] > 1.5 && ties[j] * unfilled > tied) members.push_back(j);
  }
  if (members.size() < 2 || std::ranges::none_of(members, [&](int j) { return z_sds[j] > loose; }))
    return;
  for (const int j : members) explained[j] = true;
  found.push_back(combination(names_of(space, members), {}));
}

/// Whether the posterior is a multiple of the prior in the lower (-1) or upper (1) tail.
bool follows_prior(const Distribution& z, double side) {
  const auto ratio = [&](double tail) {
    return tail / normal_cdf(-side * z.quantile(side < 0 ? tail : 1 - tail));
  };
  return ratio(0.3) > 1.2 && std::abs(ratio(0.03) / ratio(0.3) - 1) < 0.15;
}

void add_modes(const Space& space, std::span<const Cloud> clouds,
               std::vector<NumberAmbiguity>& found) {
  Vector shares;
  for (const Cloud& cloud : clouds) shares.push_back(cloud.log_mass);
  normalise_logs(shares);
  std::vector<Normal> modes;
  for (std::size_t m = 0; m < clouds.size() && shares[m] > 0.01; ++m)
    modes.push_back(fit_normal(clouds[m].points, clouds[m].weights));
  std::vector<int> members;
  for (int j = 0; j < space.size(); ++j) {
    const auto differs = [&](const Normal& mode) {
      return std::abs(mode.mean[j] - modes[0].mean[j]) > 2 * (mode.sds()[j] + modes[0].sds()[j]);
    };
    if (std::ranges::any_of(modes, differs)) members.push_back(j);
  }
  if (members.empty()) return;
  Names answers;
  for (std::size_t m = 0; m < modes.size(); ++m) {
    Names values;
    for (const int j : members) {
      values.push_back(
          fmt::format("{} = {:.3g}", space.number(j).name, space.value(j, modes[m].mean[j])));
    }
    answers.push_back(fmt::format("{} ({:.0f}%)", listed(values), 100 * shares[m]));
  }
  found.push_back({Kind::modes, names_of(space, members),
                   fmt::format("The data allow {} separate answers: {}.", modes.size(),
                               fmt::join(answers, ", or "))});
}

}  // namespace

std::vector<NumberAmbiguity> find_ambiguities(const Space& space, std::span<const Cloud> clouds) {
  std::vector<NumberAmbiguity> found;
  add_modes(space, clouds, found);
  const Cloud& cloud = clouds[0];
  const Matrix z = space.to_z(cloud.points);
  const Vector z_sds = fit_normal(z, cloud.weights).sds();
  std::vector<bool> explained(space.size());
  add_straight_ridges(space, fit_normal(cloud.points, cloud.weights), z_sds, explained, found);
  add_bent_ridge(space, cloud, z_sds, explained, found);

  for (int j = 0; j < space.size(); ++j) {
    if (explained[j]) continue;
    const std::string& name = space.number(j).name;
    const Distribution marginal(z.column(j), cloud.weights);
    if (std::abs(marginal.mean()) < 0.1 && std::abs(marginal.sd() - 1) < 0.05) {
      found.push_back(
          {Kind::uninformed, {name}, fmt::format("The data say nothing about {}.", name)});
    } else if (follows_prior(marginal, -1) != follows_prior(marginal, 1)) {
      found.push_back({Kind::one_sided,
                       {name},
                       fmt::format("The data bound {} only from {}.", name,
                                   follows_prior(marginal, -1) ? "above" : "below")});
    }
  }
  return found;
}

}  // namespace eigenbayes::detail::integrator
